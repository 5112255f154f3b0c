// Bundles one gallery for production: node build.js NAME
import { readdirSync, readFileSync } from "node:fs";
import { build } from "esbuild";

const ASSETS = [".woff", ".woff2", ".ttf", ".eot", ".svg", ".png"];
const name = process.argv[2];
const entry = readdirSync("galleries").find((file) => file.match(`^${name}\\.(jsx?|ts)$`));

const compilers = {
  name: "compilers",
  setup({ onLoad }) {
    onLoad({ filter: /\.vue$/ }, async ({ path }) => {
      const { parse, compileScript } = await import("vue/compiler-sfc");
      const { descriptor } = parse(readFileSync(path, "utf8"));
      const options = { id: name, inlineTemplate: true, isProd: true };
      return { contents: compileScript(descriptor, options).content };
    });
    // Carbon loads its fonts from the network, which a gallery must not ask for.
    onLoad({ filter: /carbon-components-svelte.*\.css$/ }, ({ path }) => ({
      contents: readFileSync(path, "utf8").replace(/@font-face\s*{[^}]*}/g, ""),
      loader: "css",
    }));
    // Vaadin reports its use from a page on loopback.
    onLoad({ filter: /vaadin-usage-statistics\.js$/ }, () => ({
      contents: "export function usageStatistics() {}",
    }));
    onLoad({ filter: /\.svelte(\.js)?$/ }, async ({ path }) => {
      const { compile, compileModule } = await import("svelte/compiler");
      const translate = path.endsWith(".js") ? compileModule : compile;
      return { contents: translate(readFileSync(path, "utf8"), { filename: path }).js.code };
    });
  },
};

await build({
  entryPoints: { gallery: `galleries/${entry}` },
  outdir: `built/${name}`,
  bundle: true,
  minify: true,
  format: "esm",
  jsx: "automatic",
  conditions: ["svelte", "production", "module"],
  define: {
    "process.env": "{}",
    "process.env.NODE_ENV": '"production"',
    __VUE_OPTIONS_API__: "true",
    __VUE_PROD_DEVTOOLS__: "false",
    __VUE_PROD_HYDRATION_MISMATCH_DETAILS__: "false",
  },
  loader: { ".html": "text", ...Object.fromEntries(ASSETS.map((ending) => [ending, "file"])) },
  tsconfigRaw: { compilerOptions: { experimentalDecorators: true } },
  plugins: [compilers],
  logLevel: "error",
});
