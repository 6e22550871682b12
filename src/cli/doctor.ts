import type { Command } from "commander";
import { installLine, type Requirement } from "../host/requirements.js";
import { BUBBLEWRAP, sandboxProblem } from "../host/sandbox.js";
import { KINDS } from "../library/kinds.js";
import { EXIT } from "./exit-codes.js";

function status(requirement: Requirement): string {
  return `  ${requirement.isMet() ? "ok     " : "MISSING"}  ${requirement.name} (${requirement.purpose})`;
}

function doctor(): void {
  const lines: string[] = [];
  for (const { experiment, needed, optional } of KINDS) {
    const requirements = [BUBBLEWRAP, ...needed, ...optional];
    const missing = requirements.filter((requirement) => !requirement.isMet());
    lines.push(`upset ${experiment.kind}`, ...requirements.map(status));
    if (missing.length > 0) lines.push(`  to install what is missing: ${installLine(missing)}`);
    if (missing.some((requirement) => !optional.includes(requirement))) process.exitCode = EXIT.usage;
  }

  const problem = BUBBLEWRAP.isMet() ? sandboxProblem() : undefined;
  if (problem !== undefined) {
    lines.push(`The sandbox does not work here, so campaigns need --no-sandbox: ${problem}`);
    process.exitCode = EXIT.usage;
  }
  process.stdout.write(`${lines.join("\n")}\n`);
}

export function addDoctorCommand(program: Command): void {
  program.command("doctor").description("list what each kind of campaign needs, and what is missing").action(doctor);
}
