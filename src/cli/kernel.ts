import type { Command } from "commander";
import type { CampaignOptions } from "../campaign/options.js";
import { buildKernel, runKernel } from "../library/kernels.js";
import { ARCH_NAMES, type KernelOptions, TARGETS } from "../suites/kernel/options.js";
import { decimal, repeated, scientific, withCampaignOptions } from "./arguments.js";
import { follow } from "./follow.js";
import { interruptSignal } from "./interrupts.js";
import { log } from "./log.js";

const ARCH_HELP = `${ARCH_NAMES.join(", ")} (default: x86_64)`;

function addBuildCommand(kernel: Command): void {
  kernel
    .command("build")
    .description("cross-compile Debian's linux-source with upset's small configuration, and print its files")
    .option("--arch <name>", ARCH_HELP)
    .action(async () => {
      // Commander gives an option that both commands have to the outer one.
      const { image, vmlinux } = await buildKernel({ arch: kernel.opts().arch, onLog: log, signal: interruptSignal() });
      process.stdout.write(`${image}\n${vmlinux}\n`);
    });
}

export function addKernelCommand(program: Command): void {
  const command = program
    .command("kernel")
    .description("make a fault in each of many runs of Linux under QEMU, and count the outcomes")
    .usage("--target <name> [options]");

  command
    .optionsGroup("The guest:")
    .option("--arch <name>", ARCH_HELP)
    .option("--kernel <image>", "your own kernel (default: Debian's on x86_64, else upset kernel build's)")
    .option("--vmlinux <file>", "that kernel's ELF file, for symbols and source paths")
    .option("--module <name|file>", "load this module, and those that it needs (repeatable)", repeated)
    .option("--module-arg <module.name=value>", "a parameter for one of them (repeatable)", repeated)
    .option("--disk <type>", "run the workload on a disk with this file system, and check it afterwards: ext4")
    .option("--disk-size <MiB>", "its size, a multiple of 16 (default: 32, and room for the inputs)", decimal)
    .option("--memory <MiB>", "the guest's RAM (default: 128, or 256 on ppc64le, and room for its files)", decimal)
    .option("--cpus <n>", "its cores, each with a copy of the workload (default: 1)", decimal)
    .option("--no-pin", "leave the copies to the scheduler");
  command
    .optionsGroup("The workload:")
    .option("--workload <file>", "your own script or program (default: a quick tour of the kernel)")
    .option("--workload-arg <text>", "an argument for it (repeatable)", repeated)
    .option("--program <name>", "put this program of the host's on the guest's PATH (repeatable)", repeated)
    .option("--input <path>", "copy this file or folder into the working folder (repeatable)", repeated)
    .option("--host-path <path>", "put this file or folder at the same path in the guest (repeatable)", repeated)
    .option("--long-workload", "a longer bundled workload, with the parts of UnixBench");
  command
    .optionsGroup("Faults:")
    .option("--target <name>", `${TARGETS.join(", ")} or all; several with commas; or as in code=500,data=9000`)
    .option("--function <name>", "code: only this function; * and ? are wild (repeatable)", repeated)
    .option("--subsystem <folder>", "code: only this folder of the source, as in mm (repeatable)", repeated)
    .option("--coverage <share>", "code: the busiest functions, up to this share (default: 95%)", scientific)
    .option("--range <start-end>", "code, data: only these addresses, or this symbol (repeatable)", repeated)
    .option("--register <name>", "register: only this one (repeatable)", repeated)
    .option("--bits <n>", "flip this many neighbouring bits", decimal)
    .option("--mask <hex>", "flip exactly these bits of the instruction, word or register")
    .option("--plant <place=hex>", "make this one change, as in vfs_read=0f0b or cr3=0")
    .option(
      "--fault-cpus <list>",
      "a fault for each of these cores, as in 0,2 (repeatable; default: any one)",
      repeated,
    )
    .option("--pipeline", "code: only the fault's core sees it, and once")
    .option("--icache", "code: only the fault's core sees it, and every time")
    .option("--on-access", "data, stack: make the fault when its core accesses the place")
    .option("--no-flip", "a control: go to every site and change nothing");

  withCampaignOptions(command.optionsGroup("The campaign:"))
    .option("--no-shortcuts", "run every fault, from the start to the end, in a QEMU that keeps nothing")
    .action((options: KernelOptions & CampaignOptions) => follow((hooks) => runKernel({ ...options, ...hooks })));
  addBuildCommand(command);
}
