// The open project, and the queue of commands to it. The server holds the truth; this holds its last word.

import { follow, perform } from "./api.js";
import { $ } from "./dom.js";
import { complain, tell } from "./status.js";

export class Session {
  #queue = Promise.resolve();
  #pending = 0;
  #watchers = [];

  constructor(project) {
    this.project = project;
    this.address = `/api/projects/${project.id}`;
    addEventListener("beforeunload", (event) => this.#pending > 1 && event.preventDefault()); // one is with the server
  }

  /** `watcher` gets the project and the box that has changed, now and after each step. */
  watch(watcher) {
    this.#watchers.push(watcher);
    watcher(this.project, null);
  }

  /** Take up the jobs that were running when the page was loaded. */
  resume() {
    return Promise.all(this.project.jobs.map((job) => this.#enqueue(() => follow(job))));
  }

  /**
   * Resolves to the job's result, or to null if it failed or was cancelled. `say` is given its errors and notices.
   * `when` is asked, once the earlier commands are done, whether this one is still needed.
   */
  run(action, body = {}, { say, when = () => true } = {}) {
    return this.#enqueue(() => (when(this.project) ? perform(`${this.address}/${action}`, body) : {}), say);
  }

  #enqueue(start, say) {
    this.#count(1);
    this.#queue = this.#queue.then(async () => {
      try {
        const { result = null, notices = [] } = await start();
        for (const old of document.querySelectorAll("#messages .error")) old.remove();
        for (const notice of notices) (say ?? tell)(notice);
        if (result?.revision) this.#adopt(result);
        return result;
      } catch (error) {
        say ? say(error.message, "error") : complain(error);
        return null;
      } finally {
        this.#count(-1);
      }
    });
    return this.#queue;
  }

  #adopt(project) {
    const { revision } = this.project;
    if (project.revision === revision) return;
    const changed = project.previous === revision ? project.changed : project.box; // or another tab has been at work
    this.project = project;
    for (const watcher of this.#watchers) watcher(project, changed);
  }

  #count(change) {
    this.#pending += change;
    $("#saved").textContent = this.#pending ? "Working…" : "Saved";
  }
}
