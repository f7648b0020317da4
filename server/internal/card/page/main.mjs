// Learns what to show, and keeps it current. It takes only identifiers from the host, as ChatGPT may lose the rest.
import { Actions } from "./actions.mjs";
import { byId, el, tickClocks, update } from "./dom.mjs";
import { Host } from "./host.mjs";
import { renderView } from "./views.mjs";

/** Over stdio a poll waits behind the model's calls and delays them, so polls are few. */
const jobPollMs = 1000;
const idlePollMs = 5000;
const maxBackoffMs = 60_000;
const maxFailures = 8;
const subjectWaitMs = 8000;

class Card {
  #host = new Host();
  #actions = new Actions(this.#host, () => this.#refresh());
  /** @type {import("./views.mjs").Subject | undefined} */
  #subject;
  /** @type {import("./views.mjs").State | undefined} */
  #state;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;
  #connected = false;
  #closed = false;
  #onScreen = false;
  #due = true;
  #polling = false;
  #failures = 0;
  #pauseMs = jobPollMs;
  #expanded = false;
  #displayMode = "inline";

  async start() {
    const fromChatGPT = () => {
      const { openai } = /** @type {{openai?: {toolInput?: unknown, toolOutput?: unknown}}} */ (/** @type {unknown} */ (window));
      this.#learn(openai?.toolOutput);
      this.#learn(openai?.toolInput);
    };
    fromChatGPT();
    window.addEventListener("openai:set_globals", fromChatGPT);
    document.addEventListener("visibilitychange", () => this.#poll());
    new IntersectionObserver((entries) => {
      this.#onScreen = entries.at(-1)?.isIntersecting ?? false;
      this.#poll();
    }).observe(document.body);
    setInterval(() => this.#failures === 0 && tickClocks(), 1000);
    setTimeout(() => this.#subject || this.#say("This card was not told what to show. Ask for it again in the chat."), subjectWaitMs);

    await this.#host.connect({
      onInput: (input) => this.#learn(input),
      onContext: () => this.#followDisplayMode(),
      onTeardown: () => (this.#closed = true),
    });
    this.#connected = true;
    this.#followDisplayMode();
    this.#poll();
  }

  /**
   * The first subject stands: a host also sends the input and result of the card's own calls.
   * @param {unknown} input
   */
  #learn(input) {
    const { box_id, view, job_id, path, change_id, port } = /** @type {Partial<import("./views.mjs").Subject>} */ (input ?? {});
    if (this.#subject || typeof box_id !== "string") return;
    this.#subject = JSON.parse(JSON.stringify({ box_id, view, job_id, path, change_id, port }));
    this.#poll();
  }

  #refresh() {
    [this.#due, this.#failures] = [true, 0];
    this.#poll();
  }

  /** Polls if one is due and the card can be seen. Polls never overlap. */
  async #poll() {
    if (!this.#subject || !this.#connected || this.#closed || !this.#due || this.#polling || !this.#onScreen || document.hidden) return;
    clearTimeout(this.#timer);
    [this.#due, this.#polling] = [false, true];
    try {
      const state = /** @type {import("./views.mjs").State} */ ((await this.#host.callTool("box_card_state", this.#subject)).structuredContent);
      const grew = state.job && `${state.job.stdout}${state.job.stderr}` !== `${this.#state?.job?.stdout}${this.#state?.job?.stderr}`;
      this.#pauseMs = grew ? jobPollMs : state.job || state.phase !== "up" ? Math.min(this.#pauseMs * 1.5, idlePollMs) : idlePollMs;
      if (this.#failures > 0) byId("message").textContent = "";
      [this.#state, this.#failures] = [state, 0];
    } catch (error) {
      this.#pauseMs = Math.min(jobPollMs * 2 ** ++this.#failures, maxBackoffMs);
      const next = this.#failures < maxFailures ? "It will try again." : "It has stopped trying.";
      byId("message").textContent = `The card could not be brought up to date. ${next} ${error instanceof Error ? error.message : ""}`;
    }
    this.#polling = false;
    this.#draw();
    if (this.#failures === 0 ? !this.#state?.ended : this.#failures < maxFailures) {
      this.#timer = setTimeout(() => {
        this.#due = true;
        this.#poll();
      }, this.#pauseMs);
    }
    this.#poll(); // a button may have asked for one meanwhile
  }

  #draw() {
    const [state, subject] = [this.#state, this.#subject];
    const refresh = { label: "Refresh", run: () => this.#refresh() };
    if (!state || !subject) {
      this.#say("");
      return this.#actions.offer([refresh]);
    }
    const { nodes, more } = renderView(state, subject, this.#expanded);
    // The last state stays as it is while polls fail, with its clocks stopped.
    if (this.#failures === 0) update(byId("content"), nodes);
    const canRefresh = this.#failures > 0 || (state.ended && state.phase !== "gone" && (state.problem || state.phase === "stopped"));
    this.#actions.offer([
      ...this.#actions.forState(state, subject),
      ...(canRefresh ? [refresh] : []),
      ...(more || this.#expanded ? [{ label: this.#expanded ? "Collapse" : "Expand", run: () => this.#toggle() }] : []),
    ]);
  }

  /** A host with no full screen lets the card grow in place. */
  #toggle() {
    this.#expanded = !this.#expanded;
    if (this.#host.context.availableDisplayModes?.includes("fullscreen")) {
      this.#host.request("ui/request-display-mode", { mode: this.#expanded ? "fullscreen" : "inline" }).catch(() => {});
    }
    this.#draw();
  }

  #followDisplayMode() {
    const mode = this.#host.context.displayMode ?? "inline";
    if (mode === this.#displayMode) return;
    [this.#displayMode, this.#expanded] = [mode, mode === "fullscreen"];
    if (this.#state) this.#draw();
  }

  /** @param {string} text */
  #say(text) {
    update(byId("content"), [el("p", "quiet", text)]);
  }
}

new Card().start().catch(() => update(byId("content"), [el("p", "quiet", "This chat does not show cards. The same is in the text of its answer.")]));
