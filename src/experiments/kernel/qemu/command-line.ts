import { hex } from "../../../host/hex.js";
import type { Span } from "../../../schemas/kernel.js";
import type { Architecture } from "../arch/architecture.js";

/** The descriptors that QEMU is started with. probe.h has those of the plugin too. */
export const FD = {
  qmp: 3,
  gdb: 4,
  hold: 5,
  probe: 6,
  ram: 7,
  console: 8,
  registers: 9,
  orders: 10,
  savedRam: 11,
} as const;

/** A snapshot loads only into a machine that is built like the one that saved it. */
export interface Hardware {
  arch: Architecture;
  cpus: number;
  memoryMib: number;
  /** RAM that the kernel is to take for persistent memory, and so for a disk. */
  persistent: Span | undefined;
  kernel: string;
  initramfs: string;
  /** A qcow2 file that holds the state of the devices. No guest sees it. */
  disk: string;
  plugin: string;
  /** It will load a guest that has been saved, and boot nothing. */
  isBooted?: boolean;
}

/** Every oops ends in a panic, and warnings reach the console. */
const KERNEL_LINE = "nokaslr norandmaps panic=-1 oops=panic loglevel=5 printk.time=0";

/** In QEMU's options, a comma is doubled. */
function escaped(path: string): string {
  return path.replaceAll(",", ",,");
}

export function pluginOption(plugin: string): string {
  return `file=${escaped(plugin)}`;
}

function kernelLine({ arch, persistent }: Hardware): string {
  const disk = persistent ? ` memmap=${hex(persistent.end - persistent.start)}!${hex(persistent.start)}` : "";
  return `${arch.kernelLine} ${KERNEL_LINE}${disk}`;
}

export function qemuArguments(hardware: Hardware): string[] {
  const { arch, cpus, memoryMib, kernel, initramfs, disk, plugin } = hardware;
  return [
    // The guest's clock goes by its instructions, and jumps while it sleeps, so nothing depends on the host's.
    ["-accel", "tcg,thread=single,tb-size=256", "-icount", "shift=0,sleep=off"],
    ["-rtc", "base=2020-01-01T00:00:00,clock=vm", "-seed", "1"],
    ["-nodefaults", "-no-user-config", "-display", "none", "-vga", "none", "-nic", "none", "-S"],
    ["-sandbox", "on,spawn=deny", "-action", "reboot=shutdown,shutdown=pause"],
    [...arch.machine, "-smp", `${cpus},sockets=${cpus}`, "-m", `${memoryMib}`, "-machine", "memory-backend=ram"],
    ["-object", `memory-backend-file,id=ram,size=${memoryMib}M,share=on,mem-path=/proc/self/fd/${FD.ram}`],
    hardware.isBooted && arch.reloadsKernel
      ? []
      : ["-kernel", kernel, "-initrd", initramfs, "-append", kernelLine(hardware)],
    ["-drive", `if=none,format=qcow2,cache=unsafe,file.driver=file,file.filename=${escaped(disk)}`],
    ["-chardev", `socket,id=qmp,fd=${FD.qmp}`, "-mon", "qmp,mode=control"],
    ["-chardev", `socket,id=stub,fd=${FD.gdb}`, "-gdb", "chardev:stub"],
    ["-chardev", `file,id=console,append=on,path=/proc/self/fd/${FD.console}`, "-serial", "chardev:console"],
    ["-plugin", pluginOption(plugin)],
  ].flat();
}
