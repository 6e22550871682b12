// Why the bytes that come out of a pipe, a socket or a file may be wrong, where that is not known byte by byte.
import type { OpenFile } from "../log-format.js";
import type { Graph, Tag } from "./graph.js";

interface Channel {
  /** All the reasons that have reached its reader, as one. */
  doubt: Tag;
  /** Of a pipe: how many bytes have gone in and come out since the site, and the reasons that are still on their way. */
  written: number;
  read: number;
  waiting: { start: number; tag: Tag }[];
}

/** The ends of a pair of sockets have nothing in common to know them by, and the twin's files have other ids. */
function keyOf({ kind, id, name }: OpenFile): string {
  return kind === "socket" ? kind : kind === "file" ? name : id;
}

/**
 * A reason is never dropped: what a pipe held at the site is not known, so no write is known to have been read. Those
 * bytes can only delay the later ones, though, so a write is known not to have arrived before its turn.
 */
export class Channels {
  isClean = true;
  readonly #graph: Graph;
  readonly #channels = new Map<string, Channel>();

  constructor(graph: Graph) {
    this.#graph = graph;
  }

  /** From the next byte that is written on. */
  addDoubt(file: OpenFile, tag: Tag): void {
    const channel = this.#channelOf(file);
    this.isClean = false;
    if (file.kind === "pipe") channel.waiting.push({ start: channel.written, tag });
    else this.#join(channel, tag);
  }

  /** It is negative for the part of a write that did not fit. */
  onWritten(file: OpenFile, bytes: number): void {
    if (file.kind === "pipe") this.#channelOf(file).written += bytes;
  }

  /** For the next bytes that are read. It is 0 if there is none. */
  doubtOf(file: OpenFile, bytes: number): Tag {
    const channel = this.#channelOf(file);
    channel.read += bytes;
    const due = channel.waiting.findIndex(({ start }) => bytes > 0 && start >= channel.read);
    for (const { tag } of channel.waiting.splice(0, due < 0 ? Infinity : due)) this.#join(channel, tag);
    return channel.doubt;
  }

  #join(channel: Channel, tag: Tag): void {
    const graph = this.#graph;
    const { doubt } = channel;
    channel.doubt = doubt === 0 || doubt === tag ? tag : -graph.add("join", graph.get(tag), [doubt, tag]).id;
  }

  #channelOf(file: OpenFile): Channel {
    const channel = this.#channels.get(keyOf(file)) ?? { doubt: 0, written: 0, read: 0, waiting: [] };
    this.#channels.set(keyOf(file), channel);
    return channel;
  }
}
