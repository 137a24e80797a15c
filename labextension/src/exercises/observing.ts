import { CodeCell } from '@jupyterlab/cells';
import { Kernel, KernelMessage } from '@jupyterlab/services';

// Of each end of a stream. The server cuts it shorter, as it does the solution's.
const KEPT = 20_000;
const MAX_ERROR = 1000;

/** What a cell's run came to, in the shapes of Jupyter's reply and of a notebook's outputs. */
export interface Outcome {
  reply: object;
  outputs: object[];
}

/**
 * Watch the run of a cell that Lab is about to send to the kernel. The result is null if the cell
 * never finished. Call it from `executionScheduled`: Lab sends the cell as soon as that signal
 * returns, so nothing can come between `arming` and the cell.
 */
export async function observe(
  cell: CodeCell,
  kernel: Kernel.IKernelConnection,
  arming: string | null
): Promise<Outcome | null> {
  if (arming) {
    kernel
      .requestExecute({
        code: arming,
        silent: true,
        store_history: false,
        allow_stdin: false,
        stop_on_error: false
      })
      .done.catch(() => null); // The kernel was restarted.
  }
  const before = cell.outputArea.future;
  await Promise.resolve();
  const { future } = cell.outputArea;
  if (!future || future === before) {
    return null;
  }
  // The cell's own outputs won't do, because the learner may clear them while it runs.
  const streams = new Map<string, string>();
  let error: object | null = null;
  future.registerMessageHook(message => {
    if (KernelMessage.isStreamMsg(message)) {
      const { name, text } = message.content;
      streams.set(name, ends((streams.get(name) ?? '') + text));
    } else if (KernelMessage.isErrorMsg(message)) {
      error ??= { output_type: 'error', ...brief(message.content) };
    }
    return true;
  });
  const reply = await future.done.catch(() => null);
  if (reply?.content.status !== 'ok' && reply?.content.status !== 'error') {
    return null;
  }
  const { status, payload = [] } = reply.content as KernelMessage.IExecuteReply;
  const printed = Array.from(streams, ([name, text]) => ({
    output_type: 'stream',
    name,
    text
  }));
  return {
    reply: {
      status,
      payload: payload.filter(each => each.source === 'ach-hub'),
      ...(reply.content.status === 'error' && brief(reply.content))
    },
    outputs: [...printed, ...(error ? [error] : [])]
  };
}

function ends(text: string): string {
  return text.length > 4 * KEPT
    ? text.slice(0, KEPT) + text.slice(-KEPT)
    : text;
}

function brief(error: { ename: string; evalue: string }): object {
  return { ename: error.ename, evalue: `${error.evalue}`.slice(0, MAX_ERROR) };
}
