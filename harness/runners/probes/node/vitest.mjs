// A vitest reporter that records each test's outcome. vitest.cjs adds it to the command line.
import { realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';

const { record, namesReporter } = globalThis[Symbol.for('harness.vitest')];
const PRINT_TO_TERMINAL = /^(default|basic|verbose|dot|tree|tap|tap-flat|agent|minimal|github-actions|hanging-process)$/;

// From the project's own vitest, wherever that is installed.
const load = (module) => import(pathToFileURL(createRequire(realpathSync(process.argv[1])).resolve(module)));
const isThisFile = (entry) => /\/probes\/vitest\.mjs$/.test(typeof entry?.[0] === 'string' ? entry[0] : '');

async function configuredReporters(vitest) {
  const { test, configFile, mode } = (vitest.vite || vitest.server).config;
  const reporters = [test?.reporters ?? []].flat();
  if (!reporters.some(isThisFile)) return reporters;
  // From version 5 on, the command line's list has replaced the config's by now.
  if (!configFile) return [];
  const { config } = await (await load('vite')).loadConfigFromFile({ command: 'serve', mode }, configFile);
  return [config.test?.reporters ?? []].flat();
}

async function reporterClass(name, vitest) {
  if (name === 'html') return (await load('@vitest/ui/reporter')).default;
  const builtIn = (await load('vitest/node')).ReportersMap || (await load('vitest/reporters')).ReportersMap;
  return builtIn[name] || (await (vitest.import ? vitest.import(name) : vitest.runner.executeId(name))).default;
}

function walk(file, task, titles) {
  const { state, errors = [] } = task.result || {};
  if (task.tasks) {
    // The file did not load, or a hook around the tests threw.
    if (state === 'fail' && errors.length) record.add(file, titles, 'failed');
    for (const child of task.tasks) walk(file, child, [...titles, child.name]);
  } else if (state === 'fail') {
    record.add(file, titles, 'failed');
  } else {
    record.add(file, titles, state === 'pass' && !task.fails ? 'passed' : 'skipped');
  }
}

function choose(vitest) {
  vitest.config.passWithNoTests = true;
  vitest.configOverride.testNamePattern = new RegExp(record.titlePattern(vitest.config.testNamePattern?.source));
  // Before version 3 there is no such list to narrow, so every file loads and only the titles choose.
  const { specifications } = vitest;
  const find = specifications?.getRelevantTestSpecifications;
  if (!find) return;
  specifications.getRelevantTestSpecifications = async (...args) =>
    (await find.apply(specifications, args)).filter(({ moduleId }) => record.wantsFile(moduleId));
}

export default class {
  // A reporter on the command line displaces those in the config, which may write files or fail the run.
  async onInit(vitest) {
    this.vitest = vitest;
    if (record.chosen) choose(vitest);
    for (const entry of namesReporter ? [] : await configuredReporters(vitest)) {
      const [name, options = {}] = [entry].flat();
      if (typeof name === 'string' && PRINT_TO_TERMINAL.test(name)) continue;
      const reporter = typeof name === 'string' ? new (await reporterClass(name, vitest))(options) : name;
      vitest.reporters.push(reporter);
      await reporter.onInit?.(vitest);
    }
  }

  onTestRunEnd() {
    for (const file of this.vitest.state.getFiles()) walk(file.filepath, file, []);
    for (const error of this.vitest.state.getUnhandledErrors()) {
      record.add(error?.VITEST_TEST_PATH || '.', ['(unhandled error)'], 'failed');
    }
    record.save();
  }

  // What versions before 3 call instead.
  onFinished() {
    this.onTestRunEnd();
  }
}
