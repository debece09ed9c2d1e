// A mind's commits, as they come from this page or from anywhere else.

const commitsAtOnce = 20;
const shortHash = (hash) => h("code.name", { title: hash }, hash?.replace("sha256:", "").slice(0, 12));
// A fork's history starts with commits of its source, which have numbers of their own.
const commitLabel = (commit, mind) => (commit.mind === mind.name ? `commit ${commit.seq}` : `${commit.mind}, commit ${commit.seq}`);

async function historyTab(address, mind) {
  const outbox = outboxOf(address, mind), composer = await stimulusComposer(address, mind, outbox);
  const log = h(".log"), trouble = h("div");
  const toEnd = () => (log.scrollTop = log.scrollHeight);
  const draw = (commits) => {
    commits.forEach((commit) => outbox.noteCommit(commit));
    return commits.map((commit) => commitView(commit, mind));
  };
  let shown = (await get(`${address}/history`, { limit: 1 })).total;
  show(log, await commitsBefore(address, shown, draw).catch((error) => warning(error.message)));

  async function catchUp() {
    const offset = shown, { items } = await get(`${address}/history`, { offset, limit: 1000 });
    // Another call may have shown some of them meanwhile.
    const fresh = items.slice(shown - offset), wasAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
    show(trouble);
    if (fresh.length === 0) return;
    shown += fresh.length;
    fill(log, {}, draw(fresh));
    if (wasAtEnd) toEnd();
    await composer.offerCommitments();
  }
  const follow = () => catchUp().catch((error) => show(trouble, note(`This history may be behind. ${error.message}`)));
  const status = outboxStatus(outbox, (commit) => {
    composer.refresh(commit);
    if (commit) follow().then(toEnd);
  });
  // A send may have ended while this was loading.
  composer.refresh();
  every(1500, log, follow);
  setTimeout(toEnd);
  return h(".card", log, trouble, status, composer);
}

// commitsBefore shows the last commits before end, with a button for more.
async function commitsBefore(address, end, draw) {
  const offset = Math.max(end - commitsAtOnce, 0), { items } = await get(`${address}/history`, { offset, limit: end - offset });
  const earlier = h("div", offset > 0 && h("p", button("Show earlier", () => whenReady(earlier, () => commitsBefore(address, offset, draw)))));
  return [earlier, draw(items)];
}

function commitView(commit, mind) {
  return [
    h(".commit", h("strong", commitLabel(commit, mind)), shortHash(commit.hash), h("time", { datetime: commit.at }, moment(commit.at))),
    commit.origin && h(".milestone", `${commit.mind} was ${describeOrigin(commit.origin)}`),
    commit.notes && warning(commit.notes.join("\n")),
    commit.steps?.map((step, i) => storedStepView(commit, step, commit.highlights[i] ?? [], commit.stimuli?.[i]?.grant)),
  ];
}

function storedStepView(commit, step, highlights, grant) {
  const actions = step.actions ?? [], isWait = step.kind === "wait", elapsed = `${step.input} later`;
  const isQuiet = isWait && step.outcome === "ok" && !step.reply && actions.length + highlights.length === 0;
  if (isQuiet) return h(".milestone", step.events?.length ? folded(elapsed, () => eventList(step.events)) : elapsed);
  return h(".turn",
    isWait ? h(".milestone", elapsed) : h(".sent", h("span.kind", step.kind), h(".text", { dir: "auto" }, step.input)),
    grant && h(".granted", badge("grant", "good"), " ", describeGrant(grant)),
    h(".answer",
      step.reply ? h(".reply.text", { dir: "auto" }, step.reply) : null,
      step.outcome !== "ok" && h("p", badge(step.outcome, tones.get(step.outcome) ?? "warn")),
      actions.map((asked) => h("p.text", badge("asks for", "busy"), " ", h("code", asked.name, " ", asked.arguments), h("span.muted", " (not executed)"))),
      highlights.map((event) => h(".highlight", h("code", event.type), " ", h("span.text", event.summary), event.grounds && facts(event.grounds))),
      h(".inspect", stepDetails(commit, step, null, {}))));
}

const describeGrant = ({ create = {}, settle = {}, profile }) => [
  ...Object.keys(create).map((id) => `may create ${id}`),
  ...Object.entries(settle).map(([id, { status }]) => `may ${status === "closed" ? "close" : "retract"} ${id}`),
  ...(profile ? ["may replace its profile"] : []),
].join(", ");
