/** QEMU failed, and the run is tried again in another. A guest that runs wild can make it abort. */
export class MachineLost extends Error {
  constructor(
    readonly how: "died" | "erred" | "aborted" | "froze",
    said = "",
  ) {
    super(`QEMU ${how} ${said}`.trim());
  }
}

/** No command takes QEMU more than a few seconds, even on a loaded host. */
export const FROZEN_AFTER_MS = 15_000;

/** What QEMU has sent on one channel, for one reader at a time. */
export class Inbox<Message> {
  readonly #messages: Message[] = [];
  #loss: MachineLost | undefined;
  #wake: (() => void) | undefined;

  put(message: Message): void {
    this.#messages.push(message);
    this.#wake?.();
  }

  close(loss: MachineLost): void {
    this.#loss ??= loss;
    this.#wake?.();
  }

  /** Undefined if nothing comes in time. */
  async poll(ms: number): Promise<Message | undefined> {
    if (this.#messages.length === 0 && !this.#loss) {
      let timer: NodeJS.Timeout | undefined;
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
        timer = setTimeout(resolve, ms);
      });
      clearTimeout(timer);
    }
    if (this.#loss) throw this.#loss;
    return this.#messages.shift();
  }

  async take(): Promise<Message> {
    const message = await this.poll(FROZEN_AFTER_MS);
    if (message === undefined) throw new MachineLost("froze");
    return message;
  }
}
