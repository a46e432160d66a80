// The graph view's page in plain Chromium, with a stand-in for the extension. That starts far sooner than VS Code.
import fs from "node:fs";
import { bundleView } from "../../../vscode-extension/bundles.mjs";
import { itemSelector, launchBrowser, PATIENCE, requireOfExtension, ROOT } from "./browser.mjs";

/** Nothing listens there: the browser's requests are answered from files. */
const ORIGIN = "http://127.0.0.1";

/** Stands in for what VS Code gives a page. It runs in the browser. */
function installHost() {
  globalThis.sent = [];
  globalThis.acquireVsCodeApi = () => ({
    postMessage: (message) => globalThis.sent.push(message),
    getState: () => JSON.parse(sessionStorage.getItem("state")) ?? undefined,
    setState: (state) => sessionStorage.setItem("state", JSON.stringify(state)),
  });
}

/** What a user can do and see. Each action returns once the picture that it leads to is drawn. */
class GraphPage {
  constructor(page) {
    this.page = page;
  }

  item = (name) => this.page.locator(itemSelector(name));
  text = (selector) => this.page.locator(selector).textContent();
  texts = (selector) => this.page.locator(selector).allTextContents();
  names = (selector) => this.page.locator(selector).evaluateAll((items) => items.map((item) => item.ariaLabel));
  /** The messages that the page has sent since the last call. */
  sent = () => this.page.evaluate(() => globalThis.sent.splice(0));

  /** The page is busy from within the event that starts a layout, so this cannot come too early. */
  async settled() {
    await this.page.waitForFunction(() => document.getElementById("canvas").ariaBusy !== "true", null, { polling: 5 });
  }

  /** Several messages all arrive before anything is drawn. */
  async post(...messages) {
    const deliver = (json) =>
      JSON.parse(json).forEach((data) => window.dispatchEvent(new MessageEvent("message", { data })));
    await this.page.evaluate(deliver, JSON.stringify(messages));
    await this.settled();
  }

  /** Without a `uri`, it is a new document. */
  show = (graph, uri = crypto.randomUUID(), cursor = undefined) => this.post({ type: "graph", uri, graph, cursor });

  async click(locator) {
    await (typeof locator === "string" ? this.page.locator(locator) : locator).click();
    await this.settled();
  }

  toggle = (name) => this.click(this.item(name).locator(".title"));

  async press(...keys) {
    for (const key of keys) {
      await this.page.keyboard.press(key);
      await this.settled();
    }
  }

  async search(text) {
    await this.page.locator("#search").fill(text);
    await this.settled();
  }

  /** As VS Code does it: a class on the body, and a variable for each colour. */
  async setTheme({ kind, variables }) {
    const apply = ([kind, variables]) => {
      document.documentElement.style.cssText = variables;
      document.documentElement.style.background = "var(--vscode-editor-background)";
      document.body.className = kind;
    };
    await this.page.evaluate(apply, [kind, variables]);
  }
}

/** Builds the view into `scratch`. The result opens pages, and has to be closed. */
export async function startGraphPages(scratch) {
  const source = fs.readFileSync(`${ROOT}/vscode-extension/src/graphPage.ts`, "utf8");
  const [browser, { code }] = await Promise.all([
    launchBrowser(),
    requireOfExtension("esbuild").transform(source, { loader: "ts" }),
    bundleView(scratch),
  ]);
  const { graphPage } = await import(`data:text/javascript,${encodeURIComponent(code)}`);
  fs.writeFileSync(`${scratch}/index.html`, graphPage(ORIGIN, ORIGIN));

  async function open(viewport = { width: 900, height: 800 }) {
    const page = await browser.newPage({ viewport, locale: "en-US" });
    const view = Object.assign(new GraphPage(page), { failures: [] });
    page.setDefaultTimeout(PATIENCE);
    page.on("pageerror", (failure) => view.failures.push(failure.stack));
    await page.route("**/*", (route) => route.fulfill({ path: scratch + new URL(route.request().url()).pathname }));
    await page.addInitScript(installHost);
    await page.goto(`${ORIGIN}/index.html`);
    return view;
  }
  return { open, close: () => browser.close() };
}
