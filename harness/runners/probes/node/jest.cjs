// Preloaded into every Node process. Every way to start jest, react-scripts too, ends in `runCLI`.
// A reporter flag would clash with the project's own, so none is added.
'use strict';
const Module = require('module');
const { Record, wired } = require('./record.cjs');

function recordResults(record, results) {
  for (const { testFilePath, testResults, testExecError } of results.testResults) {
    if (testExecError) record.add(testFilePath, [], 'failed');
    for (const { ancestorTitles, title, status, failing } of testResults) {
      const ran = status === 'failed' || (status === 'passed' && !failing);
      record.add(testFilePath, [...ancestorTitles, title], ran ? status : 'skipped');
    }
  }
  record.save();
}

// Narrows the files that jest finds, and gives the arguments that narrow the tests in them.
function choose(record, { prototype }, argv) {
  const { getTestPaths } = prototype;
  prototype.getTestPaths = async function (...args) {
    const found = await getTestPaths.apply(this, args);
    return { ...found, tests: found.tests.filter((test) => record.wantsFile(test.path)) };
  };
  return { ...argv, testNamePattern: record.titlePattern(argv.testNamePattern), passWithNoTests: true };
}

if (wired()) {
  const load = Module._load;
  Module._load = function (request) {
    const exported = load.apply(this, arguments);
    if (request !== '@jest/core' || typeof exported.runCLI !== 'function') return exported;
    const runCLI = async (argv, ...rest) => {
      if (!wired()) return exported.runCLI(argv, ...rest);
      const record = new Record();
      record.save();
      const run = await exported.runCLI(record.chosen ? choose(record, exported.SearchSource, argv) : argv, ...rest);
      recordResults(record, run.results);
      return run;
    };
    return { ...exported, __esModule: true, runCLI };
  };
}
