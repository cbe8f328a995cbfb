// Notes each of the project's own files that Node loads from the real tree while a scratch checkout is tested.
const { HARNESS_REAL_TREE: real, HARNESS_STRAYS: strays } = process.env;
const ours = require("node:path").resolve(__dirname, "../..");
if (real && strays) {
  process.on("exit", () => {
    const found = Object.keys(require.cache).filter(
      (file) => file.startsWith(`${real}/`) && !file.includes("/node_modules/") && !file.startsWith(`${ours}/`),
    );
    if (found.length) require("node:fs").appendFileSync(strays, `${found.join("\n")}\n`);
  });
}
