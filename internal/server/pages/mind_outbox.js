// What is being written or sent to a mind. It outlives the tab that shows it, and a reload.

const outboxes = new Map();

function outboxOf(address, mind) {
  if (!outboxes.has(mind.genesis)) outboxes.set(mind.genesis, new Outbox(address, `forklab.outbox.${mind.genesis}`));
  return outboxes.get(mind.genesis);
}

const newSendKey = () => `page-${[...crypto.getRandomValues(new Uint8Array(6))].map((byte) => byte.toString(16).padStart(2, "0")).join("")}`;
const safeToRepeat = "Sending it again is safe: it is committed once at most.";

class Outbox {
  // draft holds the composer's fields. unsettled is the last message, until the server has said that it is committed.
  draft = {};
  unsettled = null;
  error = null;
  notice = null;
  #flight = null;
  #watchers = [];
  #address;
  #storageKey;

  constructor(address, storageKey) {
    this.#address = address;
    this.#storageKey = storageKey;
    Object.assign(this, JSON.parse(sessionStorage.getItem(storageKey)));
  }

  get isSending() {
    return this.#flight !== null;
  }

  // watch tells of each change while element is on the page.
  watch(element, onchange) {
    this.#watchers.push({ element, onchange });
  }

  keep(draft) {
    this.draft = draft;
    this.#save();
  }

  async send(message) {
    if (this.isSending) return;
    const { kind, text } = message, isRepeat = this.unsettled?.kind === kind && this.unsettled.text === text;
    if (!isRepeat) this.unsettled = { kind, text, key: newSendKey() };
    const flight = { request: new AbortController(), seen: Promise.withResolvers() };
    this.#flight = flight;
    this.#report({});
    try {
      const response = post(`${this.#address}/stimuli`, { ...message, key: this.unsettled.key }, {}, flight.request.signal);
      const commit = await Promise.race([response, flight.seen.promise]);
      this.#settle(commit);
    } catch (error) {
      this.#fail(error, flight.request.signal.aborted);
    }
  }

  cancel() {
    this.#flight?.request.abort();
  }

  // noteCommit learns from the history that a send arrived, though its response has not.
  noteCommit(commit) {
    if (!commit.key || commit.key !== this.unsettled?.key) return;
    if (this.isSending) this.#flight.seen.resolve(commit);
    else this.#report({ notice: `That send did arrive, as commit ${commit.seq}. Sending it again changes nothing.` });
  }

  #settle(commit) {
    // What was typed meanwhile is the next message. A grant and a change of model were for this one alone.
    const { kind, text } = this.draft;
    this.draft = { kind, text: text === this.unsettled.text ? "" : text };
    this.unsettled = null;
    this.#flight = null;
    this.#report({ notice: commit.repeated ? `This was sent before, as commit ${commit.seq}.` : null }, commit);
  }

  #fail(error, wasCancelled) {
    this.#flight = null;
    if (wasCancelled) this.#report({ notice: `The send was cancelled. ${safeToRepeat}` });
    else this.#report({ error: error.status ? error.message : `${error.message} The send may have arrived. ${safeToRepeat}` });
  }

  #report({ error = null, notice = null }, commit) {
    this.error = error;
    this.notice = notice;
    this.#save();
    this.#watchers = this.#watchers.filter(({ element }) => element.isConnected);
    for (const { onchange } of this.#watchers) onchange(commit);
  }

  #save() {
    const notice = this.isSending ? `The page was closed during a send. ${safeToRepeat}` : this.notice;
    sessionStorage.setItem(this.#storageKey, JSON.stringify({ ...this, notice }));
  }
}

// outboxStatus shows a send in flight, or how the last one ended. It passes on each change, with the commit if there is one.
function outboxStatus(outbox, onchange) {
  const place = h(".outbox");
  const draw = () => show(place,
    outbox.isSending && h(".sending", { role: "status" }, badge("sending", "busy"), h(".text", { dir: "auto" }, outbox.unsettled.text), button("Cancel", () => outbox.cancel())),
    outbox.error && warning(outbox.error),
    outbox.notice && note({ role: "status" }, outbox.notice));
  outbox.watch(place, (commit) => {
    draw();
    onchange?.(commit);
  });
  return draw();
}
