// Reads a list of figures as JSON, and prints a list of what is wrong with each, or "".
import { json } from "node:stream/consumers";

console.log = console.error; // Only the result may reach stdout.

// Each loader returns a function that throws if it is given bad code.
const loaders = {
  async mermaid() {
    const { JSDOM } = await import("jsdom"); // Mermaid sanitises labels through a DOM.
    globalThis.window = new JSDOM("").window;
    globalThis.requestAnimationFrame = setImmediate; // Squiggle calls it once there is a window.
    globalThis.document = window.document;
    const { default: mermaid } = await import("mermaid");
    return (/** @type {string} */ code) => mermaid.parse(code);
  },
  async squiggle() {
    const { run } = await import("@quri/squiggle-lang");
    return async (/** @type {string} */ code) => {
      const { result } = await run(code);
      if (!result.ok) throw new Error(result.value.toString());
    };
  },
};

const parsers = {};
const complaints = [];
for (const { language, code } of await json(process.stdin)) {
  parsers[language] ??= await loaders[language]();
  complaints.push(await parsers[language](code).then(() => "", (e) => e.message || String(e)));
}
process.stdout.write(JSON.stringify(complaints), () => process.exit(0));
