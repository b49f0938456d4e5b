// Usage: node trace_processor.mjs DIRECTORY <requests >responses
// Runs Perfetto's trace processor: the WebAssembly build of its web UI, in DIRECTORY, which expects a web worker.
import { readFileSync } from "node:fs";
import { buffer } from "node:stream/consumers";
import { runInThisContext } from "node:vm";

const readAsset = (name) => readFileSync(`${process.argv[2]}/${name}`);

class XMLHttpRequest {
    open(_method, name) {
        this.response = readAsset(name);
    }

    send() {}
}

Object.assign(globalThis, { self: globalThis, location: { href: "" }, importScripts() {}, XMLHttpRequest });
console.log = console.error;
runInThisContext(readAsset("engine_bundle.js").toString());

const requests = await buffer(process.stdin);
const port = { postMessage: (bytes) => process.stdout.write(bytes) };
globalThis.onmessage({ data: port });
port.onmessage({ data: requests });
