// Asking the server, and following its jobs.

import { showJob } from "./status.js";

const WAIT = 0.25; // seconds between reports of progress
const SILENT = "The server does not answer. Your earlier work is saved. Run “reintegra serve” again, and go on.";

export async function ask(method, path, body) {
  const json = body !== undefined && !(body instanceof FormData);
  const options = json ? { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } } : { body };
  const response = await fetch(path, { method, ...options }).catch(() => Promise.reject(new Error(SILENT)));
  return answerOf(response.status, await response.json().catch(() => undefined));
}

/** Start a job and follow it. */
export async function perform(path, body) {
  return follow(await ask("POST", `${path}${path.includes("?") ? "&" : "?"}wait=${WAIT}`, body));
}

/** Show a job's progress for as long as it runs. Resolves to its last report. */
export async function follow(job) {
  const address = `/api/jobs/${job.id}`;
  let { label } = job;
  const cancel = () => {
    label = "Cancelling"; // the server first finishes the piece that it is on
    ask("DELETE", `${address}?wait=0`).catch(() => {}); // the loop below reports any fault
  };
  try {
    while (job.state === "running") {
      showJob({ label, progress: job.progress, cancel });
      job = await ask("GET", `${address}?wait=${WAIT}`);
    }
  } finally {
    showJob(null);
  }
  if (job.state === "failed") throw new Error(job.detail);
  return job;
}

/** Send a file as the body of a request that starts a job. Only XMLHttpRequest reports an upload's progress. */
export function upload(path, file) {
  return new Promise((resolve) => {
    const request = new XMLHttpRequest();
    const cancel = () => request.abort();
    request.open("POST", `${path}&wait=${WAIT}`);
    request.responseType = "json";
    request.upload.onprogress = ({ loaded, total }) => showJob({ label: "Copying", progress: loaded / total, cancel });
    request.onabort = () => resolve(null);
    request.onload = request.onerror = () => resolve(request);
    request.send(file);
  }).then((request) => {
    showJob(null);
    if (request?.status === 0) throw new Error(`${file.name}: could not be sent. Is the server still running?`);
    return follow(request ? answerOf(request.status, request.response) : { state: "cancelled", notices: [] });
  });
}

function answerOf(status, answer) {
  if (status >= 400 || answer === undefined) throw new Error(answer?.detail ?? SILENT);
  return answer;
}
