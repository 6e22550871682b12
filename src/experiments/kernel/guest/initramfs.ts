const FOLDER = 0o040755;
const PROGRAM = 0o100755;

function padded(bytes: Buffer): Buffer {
  return Buffer.concat([bytes], Math.ceil(bytes.length / 4) * 4);
}

/** In cpio's `newc` format. The fields left at 0 include owner and time, so the same files give the same bytes. */
function entry(name: string, mode: number, data: Buffer, inode: number): Buffer {
  const fields = [inode, mode, 0, 0, 1, 0, data.length, 0, 0, 0, 0, name.length + 1, 0];
  const header = `070701${fields.map((field) => field.toString(16).padStart(8, "0")).join("")}${name}\0`;
  return Buffer.concat([padded(Buffer.from(header)), padded(data)]);
}

/** The guest's whole file system. The kernel adds /dev/console itself. */
export function initramfsOf(init: Buffer, workload: Buffer, args: readonly string[]): Buffer {
  const none = Buffer.alloc(0);
  const entries: [string, number, Buffer][] = [
    ["proc", FOLDER, none],
    ["tmp", FOLDER, none],
    ["init", PROGRAM, init],
    ["workload", PROGRAM, workload],
    ["arguments", PROGRAM, Buffer.from(["workload", ...args].map((word) => `${word}\0`).join(""))],
    ["empty", PROGRAM, none],
    ["TRAILER!!!", 0, none],
  ];
  return Buffer.concat(entries.map(([name, mode, data], index) => entry(name, mode, data, index + 1)));
}
