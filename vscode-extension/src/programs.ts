// Finding and running other programs. None runs in the workspace, from where Python would import modules.
import { execFile } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { promisify } from "node:util";

export interface Program {
  command: string;
  args: string[];
}

export const IS_WINDOWS = process.platform === "win32";
export const NEUTRAL_FOLDER = __dirname;
const MILLISECONDS_TO_ANSWER = 60_000;

export function isProgram(file: string): boolean {
  try {
    fs.accessSync(file, fs.constants.X_OK);
    return fs.statSync(file).isFile();
  } catch {
    return false;
  }
}

/** Relative entries of PATH are passed over, since they would let a workspace supply the program. */
export function onPath(name: string): string[] {
  const file = IS_WINDOWS && !path.extname(name) ? `${name}.exe` : name;
  return (process.env.PATH ?? "")
    .split(path.delimiter)
    .filter((folder) => path.isAbsolute(folder))
    .map((folder) => path.join(folder, file))
    .filter(isProgram);
}

export function run(program: Program, args: string[], limits: { signal?: AbortSignal; timeout?: number }) {
  return promisify(execFile)(program.command, [...program.args, ...args], {
    cwd: NEUTRAL_FOLDER,
    windowsHide: true,
    ...limits,
  });
}

/** What a program prints. Rejects if it fails, or takes too long. */
export async function outputOf(program: Program, ...args: string[]): Promise<string> {
  const running = run(program, args, { timeout: MILLISECONDS_TO_ANSWER });
  running.child.stdin?.end();
  return (await running).stdout;
}

export function succeeds(program: Program, ...args: string[]): Promise<boolean> {
  return outputOf(program, ...args).then(
    () => true,
    () => false,
  );
}

export function commandLine({ command, args }: Program): string {
  return [command, ...args].join(" ");
}
