import { expect, test } from "vitest";
import { errorLinesIn } from "../../dist/experiments/process/oracle/client-output.js";

test("a client's errors are told from answers that only look like them", () => {
  const errors = ["ERR", "-ERR unknown command", "(error) OOM", "SERVER_ERROR out of memory", "HTTP/1.1 503 Busy"];
  const answers = ["ERRAND", "no ERROR here", "HTTP/1.1 200 OK", "OK"];
  expect(errorLinesIn(Buffer.from([...answers, ...errors].join("\n")))).toEqual(errors);
});
