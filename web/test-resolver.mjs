// Lets `node --test` resolve the `@/` alias and extensionless TypeScript imports, as the bundler does.
import { registerHooks } from "node:module";

registerHooks({
  resolve(specifier, context, nextResolve) {
    if (specifier.startsWith("@/"))
      return nextResolve(new URL(`${specifier.slice(2)}.ts`, import.meta.url).href, context);
    const isLocal = specifier.startsWith("./") && context.parentURL?.endsWith(".ts");
    return nextResolve(isLocal ? `${specifier}.ts` : specifier, context);
  },
});
