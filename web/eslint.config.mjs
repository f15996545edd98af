import hooks from "eslint-plugin-react-hooks";
import { defineConfig, globalIgnores } from "eslint/config";
import typescript from "typescript-eslint";

// Lowest layer first. A feature may import only features in earlier layers, which rules out cycles.
const FEATURE_LAYERS = [
  ["results", "trace", "users", "viewer"],
  ["account", "actions", "sharing"],
  ["board", "restrictions"],
  ["schedules"],
  ["answers", "approvals", "documents"],
  ["databases", "reports", "welcome"],
  ["chat", "dashboard", "people", "review", "settings", "shell"],
];

const NO_RAW_HTML = {
  selector: "[name=/^(dangerouslySetInnerHTML|innerHTML|outerHTML|insertAdjacentHTML)$/]",
  message: "Text from a model, a row, a file or a page must stay text.",
};

/** Covers static imports, re-exports and `import()`. A selector's regex writes a slash as \x2f. */
function restrictFeatureImports(files, allowedFeatures) {
  const importNode = ":matches(ImportDeclaration, ImportExpression, ExportNamedDeclaration, ExportAllDeclaration)";
  const disallowedFeature = String.raw`^@\x2ffeatures\x2f(?!(${allowedFeatures.join("|")})\x2f)`;
  return {
    files,
    rules: {
      "no-restricted-syntax": [
        "error",
        NO_RAW_HTML,
        {
          selector: `${importNode}[source.value=/${disallowedFeature}/]`,
          message: "Import only features in an earlier layer of FEATURE_LAYERS, in eslint.config.mjs.",
        },
        {
          selector: String.raw`${importNode}[source.value=/\.\./]`,
          message: "Import from another directory with the @/ alias.",
        },
      ],
    },
  };
}

export default defineConfig(
  globalIgnores([".next", "out", "public", "next-env.d.ts", "lib/api/schema.d.ts"]),
  typescript.configs.strict,
  {
    plugins: { "react-hooks": hooks },
    rules: {
      "react-hooks/rules-of-hooks": "error",
      "react-hooks/exhaustive-deps": "error",
      "no-restricted-syntax": ["error", NO_RAW_HTML],
    },
  },
  // Shared code, and a feature that is in no layer, may import no feature.
  restrictFeatureImports(["{components,features,lib}/**/*.{ts,tsx}"], []),
  FEATURE_LAYERS.map((layer, index) =>
    restrictFeatureImports(
      layer.map((feature) => `features/${feature}/**/*.{ts,tsx}`),
      FEATURE_LAYERS.slice(0, index).flat(),
    ),
  ),
);
