// One fork's transcript, or two side by side.

const forkVerdict = (fork) => (fork.status !== "done" || fork.passed == null ? fork.status : fork.passed ? "passed" : "failed");

// forkViewer shows the forks of one case that sides name as {variant, trial}, and lets the reader choose others.
function forkViewer(page, source, caseID, sides) {
  const body = h("div"), names = page.plan.variants.map((v) => v.name);
  const trials = Array.from({ length: page.plan.trials }, (_, i) => [i + 1, `trial ${i + 1}`]);
  const draw = () => whenReady(body, async () => {
    const chosen = sides.filter((side) => side.variant !== "");
    // One side that cannot be had does not hide the other.
    const results = await Promise.allSettled(chosen.map(async (side) => source.fork({ ...side, case: caseID })));
    const forks = results.flatMap((result) => result.value ?? []);
    return [
      results.map((result) => result.reason && warning(result.reason.message)),
      forks.length > 0 && transcript(forks, names, source, page.provenance.scenario?.compare === "shape"),
    ];
  });
  const chooser = (side, i) => h(".controls",
    select(i ? [["", "nothing beside it"], ...names] : names, side.variant, (value) => ((side.variant = value), draw()), { "aria-label": `Variant ${i + 1}` }),
    trials.length > 1 && select(trials, side.trial, (value) => ((side.trial = +value), draw()), { "aria-label": `Trial ${i + 1}` }));
  draw();
  return h(".viewer", h(".sides.choosers", sides.map(chooser)), body);
}

// openFork shows a fork beside the baseline's, or the baseline's beside that of the next variant that has one.
function openFork(page, source, row, variant, trial) {
  const [baseline, second = ""] = page.plan.variants.filter((_, v) => row.forks[v * page.plan.trials + trial - 1].result).map((v) => v.name);
  modal(`Case ${row.id}`, row.text ? note(row.text) : null, forkViewer(page, source, row.id, [{ variant: baseline, trial }, { variant: variant === baseline ? second : variant, trial }]));
}

// Steps are drawn in batches, so that a long conversation opens at once.
const stepsAtOnce = 60;

function transcript(forks, names, source, byShape) {
  const byStep = forks.map((fork) => new Map((fork.steps ?? []).map((step) => [step.step, step])));
  const numbers = distinct(byStep.flatMap((steps) => [...steps.keys()])).sort((a, b) => a - b);
  const stepsAt = (n) => byStep.map((steps) => steps.get(n)), pointAt = (n) => pointOf(forks, stepsAt(n), byShape);
  const parting = numbers.find(pointAt);
  const row = (n) => stepRow(forks, stepsAt(n), pointAt(n), n === parting, source);
  const rows = (list) => [list.slice(0, stepsAtOnce).map(row),
    list.length > stepsAtOnce && continued(plural(list.length - stepsAtOnce, "more step"), () => rows(list.slice(stepsAtOnce)))];
  const skipped = numbers.indexOf(parting) > 3 ? numbers.indexOf(parting) - 1 : 0;
  const overall = forks.map((fork) => expectations(fork, 0));
  return [
    h(".sides.heads", forks.map((fork) => h("div",
      h(".controls", h("strong", swatch(Math.max(names.indexOf(fork.variant), 0), fork.variant)), h("span.muted", `trial ${fork.trial}`),
        badge(forkVerdict(fork)), badge(fork.label), driftBadge(fork), fork.score != null && h("span.muted", `score ${percent(fork.score)}`), source.forkActions?.(fork)),
      fork.error ? warning(fork.error) : null,
      fork.mismatch ? warning(fork.mismatch.step ? `Step ${fork.mismatch.step}: ` : "", fork.mismatch.reason) : null,
      standardError(fork, (step) => !fork.steps?.some((taken) => taken.step === step))))),
    numbers.length === 0 && note("There are no steps to show."),
    forks.length === 2 && numbers.length > 0 && parting == null && note("These forks did the same in every step that both took."),
    skipped > 0 && continued(`${plural(skipped, "earlier step")} in which they did not part`, () => rows(numbers.slice(0, skipped))),
    rows(numbers.slice(skipped)),
    overall.some((list) => list.length) && h(".step", h("h3", "Over the whole fork"), h(".sides", overall.map((list) => h("div", list)))),
    changedFiles(forks),
    forks.some((fork) => fork.state?.some((row) => !isDiff(row))) && folded("What changed in the state", () => h(".sides", forks.map((fork) => stateTable((fork.state ?? []).filter((row) => !isDiff(row)))))),
  ];
}

function stateTable(rows) {
  return pagedList(rows, 25, "row", (page) => table([
    ["kind", (row) => row.kind], ["text", (row) => h(row.removed ? "del" : "span", row.text || row.key), "text"], ["score", (row) => decimal(row.score), "number"],
  ], page));
}

function stepRow(forks, steps, point, isParting, source) {
  const first = steps.find(Boolean), both = steps.length === 2 && steps.every((step) => step?.digest);
  const texts = (key) => (both ? wordDiff(steps[0][key] ?? "", steps[1][key] ?? "") : steps.map((step) => step?.[key]));
  const sameInput = steps.every((step) => !step || step.input === first.input), inputs = texts("input"), replies = texts("reply");
  const stimulus = (step, text) => h(".stimulus", h("span.kind", step.kind ?? "removed"), h("span.text", text));
  const moves = forks.map((fork) => movesOf(fork, first.step));
  const otherActions = (step, i) => (step.actions ?? []).filter((action) => !moves[i].uses.some((use) => use.name === action.name));
  const side = (step, i) => !step ? h(".muted", "This fork has no such step.") : h("div", { "data-variant": forks.length > 1 ? forks[i].variant : null },
    !sameInput && stimulus(step, inputs[i]),
    moveList(moves[i], both ? moves[1 - i] : null, i, isParting ? point : null, (call) => source.callActions?.(forks[i], call)),
    step.reply ? h(".reply.text", { dir: "auto" }, replies[i]) : null,
    otherActions(step, i).map((action) => h("p.text", badge("asks for"), " ", h("code", action.name, " ", action.arguments))),
    h(".controls", step.outcome !== "ok" && badge(step.outcome), step.label !== "exact" && badge(step.label)),
    expectations(forks[i], step.step),
    standardError(forks[i], (written) => written === step.step),
    h(".inspect", stepDetails(forks[i], step, both ? steps[1 - i] : null, source), source.stepActions?.(forks[i], step)));
  return h(isParting ? ".step.parting" : ".step",
    h("h3", `Step ${first.step}`, first.id !== `step-${first.step}` && h("span.muted", first.id), point && badge(isParting ? "they part here" : "different", "warn"),
      isParting && h("span.muted", pointName(point, moves[0].calls).slice(2))),
    sameInput && stimulus(first, first.input),
    h(".sides", steps.map(side)));
}

function expectations(fork, step) {
  return (fork.expectations ?? []).filter((e) => (e.step ?? 0) === step).map((e) => h("p.expectation",
    h(e.passed ? "b.good" : "b.bad", e.passed ? "✓ passed" : "✕ failed"), " ", e.kind, e.name && ` (${e.name})`, e.kind === "judge" && ", model-graded",
    e.score > 0 && e.score < 1 && `, score ${percent(e.score)}`, (e.weight ?? 1) !== 1 && `, weight ${e.weight}`, e.reason && h("span.muted", `: ${e.reason}`)));
}

// standardError shows what a fork's programs wrote there in the steps that isHere picks. That of a fork which failed is open.
function standardError(fork, isHere) {
  const logs = Map.groupBy((fork.stderr ?? []).filter((log) => isHere(log.step)), (log) => log.source);
  return [...logs].map(([source, own]) => {
    const details = continued(`standard error of the ${source}`, () => h("pre.stderr", own.map((log) => log.text).join("")));
    details.open = fork.status === "error";
    return details;
  });
}

// inputTokens counts those of the cache too, as the terminal does.
const inputTokens = (call) => (call.input_tokens == null ? null : call.input_tokens + (call.cache_read_tokens ?? 0) + (call.cache_write_tokens ?? 0));

const imageTypes = { iVBO: "png", "/9j/": "jpeg", R0lG: "gif", UklG: "webp" };

// withPictures shows a request with its images below it, in place of their base64.
function withPictures(request) {
  const pictures = [];
  const text = request.replace(/(?<=[",])(?:iVBORw0KGg|\/9j\/|R0lGOD|UklGR.{7}RUJQ)[A-Za-z0-9+/]{20}[A-Za-z0-9+/]*=*/g, (encoded) => {
    const name = `image ${pictures.length + 1}`;
    pictures.push(h("img.sent", { src: `data:image/${imageTypes[encoded.slice(0, 4)]};base64,${encoded}`, alt: name, title: name }));
    return `[${name}]`;
  });
  return [h("pre", pretty(text)), ...pictures];
}

function pretty(text) {
  // Parsing would round a long integer, so such a text stays as it is.
  try {
    return /\d{16}/.test(text) ? text : JSON.stringify(JSON.parse(text), null, 2);
  } catch {
    return text;
  }
}

function eventList(events, others) {
  const shared = new Set(others?.map((event) => event.digest));
  return h("ol.events", events.map((event) => h("li",
    h("code", event.type), " ", h("span.muted", event.component), " ", others && !shared.has(event.digest) && badge("only here", "warn"),
    h(".text", event.summary), event.payload != null && folded("payload", () => h("pre", JSON.stringify(event.payload, null, 2))))));
}

function stepDetails(fork, step, other, source) {
  const events = step.events ?? [], { calls } = movesOf(fork, step.step);
  const exchange = (call) => folded(call.n > 0 ? "request and response" : "request", async () => {
    const { request, response, notes } = await source.exchange(fork, call.seq - 1);
    return [notes?.map((text) => note(withCode(text))), request ? withPictures(request) : [], response ? h("pre", pretty(response)) : []];
  });
  return events.length + calls.length > 0 && folded(plural(events.length, "event") + (calls.length ? `, ${plural(calls.length, "call")}` : ""), () => [
    eventList(events, other && (other.events ?? [])),
    calls.map((call) => h(".call",
      h("span.kind", callName(call)), " ", h("code", `${call.role} → ${call.model}`), " ", editedBadge(call) || badge(call.source ?? "not sent"), " ", badge(call.outcome),
      note(`${count(inputTokens(call))} tokens in, ${count(call.output_tokens)} out, ${dollars(call.cost)}, ${decimal(call.latency_ms, 0)} ms`),
      source.exchange && exchange(call))),
  ]);
}
