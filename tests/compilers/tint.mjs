// Usage: node tint.mjs FILE.wgsl...
// Validates each file with Tint, Chrome's WGSL compiler. Dawn's null back end needs no GPU.
import { readFileSync } from "node:fs";
import { create } from "webgpu";

const dawn = create(["backend=null"]);
const adapter = await dawn.requestAdapter();
const device = await adapter.requestDevice({ requiredFeatures: ["shader-f16"] });

const paths = process.argv.slice(2);
let accepted = 0;
for (const path of paths) {
  device.pushErrorScope("validation");
  device.createShaderModule({ code: readFileSync(path, "utf8") });
  const error = await device.popErrorScope();
  if (error) {
    console.error(`${path}: ${error.message}`);
  } else {
    accepted += 1;
  }
}
console.log(`Tint accepts ${accepted} of ${paths.length} shaders`);
// Dawn keeps node's event loop alive.
process.exit(accepted > 0 && accepted === paths.length ? 0 : 1);
