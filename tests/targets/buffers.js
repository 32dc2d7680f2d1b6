// For each line, allocates buffers from compiled code and says a checksum of them.
const crypto = require("crypto");
const kept = [];

function fillBuffer(number) {
  return Buffer.allocUnsafeSlow(5000).fill(number);
}

function hashBuffers() {
  const hash = crypto.createHash("sha1");
  for (let number = 0; number < 8000; number++) {
    const buffer = fillBuffer(number);
    if (number % 100 === 0) kept.push(buffer);
    hash.update(buffer.subarray(0, 64));
  }
  return hash.digest("hex");
}

require("readline").createInterface({ input: process.stdin })
  .on("line", () => console.log(hashBuffers()));
console.log("ready");
