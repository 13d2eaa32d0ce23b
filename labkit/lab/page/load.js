// Imports modules where there are no files to fetch them from: in a widget, and in an exported page.

/** Links `from "./name.js"`, the only import used here. @param {string} main @param {Record<string, string>} sources */
export function importFromText(main, sources) {
  const urls = new Map();
  /** @param {string} name @returns {string} */
  function urlOf(name) {
    if (!urls.has(name)) {
      const linked = sources[name].replace(/ from "\.\/(.+)";$/gm, (_, imported) => ` from "${urlOf(imported)}";`);
      const named = `${linked}//# sourceURL=labkit/${name}`; // for the debugger
      urls.set(name, URL.createObjectURL(new Blob([named], { type: "text/javascript" })));
    }
    return urls.get(name);
  }
  return import(urlOf(main));
}
