// A step's calls and tool uses, and the one at which two forks part, by the rules of package moves.

// movesOf numbers them as the tables do.
function movesOf(fork, step) {
  const ofStep = (items = []) => items.map((item, i) => ({ ...item, seq: i + 1 })).filter((item) => item.step === step);
  let place = 0;
  const numbered = (call) => (call.scope === "mind" && call.n > 0 ? (place++, { number: place, ...call }) : call);
  const calls = ofStep(fork.calls?.map(numbered));
  return { calls, own: calls.filter((call) => call.scope === "mind"), uses: ofStep(fork.tool_uses) };
}

// A call is named by its number, as in `show` and `branch`. A judge's call and an unanswered one have none.
const callName = (call) => (call.number ? `call ${call.number}` : "call");
const editedBadge = (call) => call.model === "(edited)" && badge("edited answer", "warn");

// canonical spells equal arguments alike. Parsing would round a long integer, so such a text stays as it is.
function canonical(text = "") {
  const sorted = (_, value) => (value?.constructor === Object ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value);
  try {
    return /\d{16}/.test(text) ? text : JSON.stringify(JSON.parse(text), sorted);
  } catch {
    return text;
  }
}

function partInUses(a, b, byShape) {
  const same = (x, y) => (byShape ? x?.replace(/\d+(\.\d+)?/g, "#") === y?.replace(/\d+(\.\d+)?/g, "#") : x === y);
  const at = (use, differs) => ({ call: use.call, tool_use: use.seq, differs });
  for (const turn of Map.groupBy(a.keys(), (i) => a[i].call).values()) {
    for (const i of turn) {
      if (a[i].name !== b[i]?.name) return at(a[i], "tool");
      if (!same(canonical(a[i].arguments), canonical(b[i].arguments))) return at(a[i], "arguments");
    }
    if (!same(a[turn[0]].text, b[turn[0]].text)) return { call: a[turn[0]].call, differs: "text" };
    const ended = turn.find((i) => !same(a[i].result, b[i].result) || a[i].failed !== b[i].failed);
    if (ended != null) return at(a[ended], "result");
  }
  return b.length > a.length ? at(b[a.length], "tool") : null;
}

function partInCalls(a, b) {
  if (Math.max(a.length, b.length) < 2 || [...a, ...b].some((call) => !call.text_digest)) return null;
  const unmatched = (own, others) => {
    const left = Map.groupBy(others, (call) => call.text_digest);
    return own.find((call) => !left.get(call.text_digest)?.pop());
  };
  return unmatched(a, b) ?? unmatched(b, a);
}

// pointOf gives where two forks first differ in a step that both took, or null.
function pointOf(forks, steps, byShape) {
  if (steps.length !== 2 || !steps.every((step) => step?.digest)) return null;
  const [a, b] = forks.map((fork) => movesOf(fork, steps[0].step)), inUses = partInUses(a.uses, b.uses, byShape);
  if (!inUses && steps[0].digest === steps[1].digest) return null;
  const call = partInCalls(a.own, b.own);
  return call && (!inUses || call.seq < inUses.call) ? { call: call.seq, differs: "text" } : inUses ?? { differs: "step" };
}

// pointName gives such words as ", in the result of tool use 2", or none for a step as a whole.
function pointName({ call, tool_use: use, differs }, calls = []) {
  if (differs === "step") return "";
  const number = calls.find((own) => own.seq === call)?.number ?? call;
  return `, in the ${differs === "tool" ? "choice" : differs} of ${use ? `tool use ${use}` : `call ${number}`}`;
}

const shownAtOnce = 300;

// excerpted marks where a text differs from the other side's. A long one is cut to its first difference, and unfolds.
function excerpted(text, other, side) {
  const marked = (own, theirs) => (theirs == null || own === theirs ? own : (side ? wordDiff(theirs, own) : wordDiff(own, theirs))[side]);
  if (text.length <= shownAtOnce) return h(".text", marked(text, other));
  let shared = 0;
  while (other != null && other !== text && shared < text.length && text[shared] === other[shared]) shared++;
  const from = shared < shownAtOnce * 0.7 ? 0 : shared - shownAtOnce / 3, cut = (whole) => whole?.slice(from, from + shownAtOnce).toWellFormed();
  return [
    h(".text.excerpt", from > 0 && "… ", marked(cut(text), cut(other)), from + shownAtOnce < text.length && " …"),
    continued("show more", () => h("pre", marked(text, other))),
  ];
}

const injectedMark = (use) => [badge("injected result", "warn"), !use.declared && h("span.muted", "The tool still ran.")];

function useItem(use, other, side, isParting) {
  const sameArguments = canonical(use.arguments) === canonical(other?.arguments);
  return h(isParting ? "li.use.here" : "li.use",
    h(".controls", h("span.kind", `tool use ${use.seq}`), h("code", other && other.name !== use.name ? h(side ? "ins" : "del", use.name) : use.name),
      use.source === "injected" ? injectedMark(use) : badge(use.source ?? "not sent"), use.failed && badge("failed"), use.drifted && badge("drifted", "warn")),
    use.arguments && h(".arguments", excerpted(use.arguments, sameArguments ? null : other?.arguments, side)),
    h(".returned", use.result == null ? h("span.muted", use.source === "seen" ? "No later request held a result." : "The tool gave no answer.") : excerpted(use.result, other?.result, side)),
    recordedResult(use));
}

// Moves are drawn in batches, so that a long task opens at once.
const movesAtOnce = 80;

// moveList shows the mind's calls and the tool uses in order. A lone call with no tool is the step itself,
// unless it was edited or besideCall has something to put beside it.
function moveList({ own, uses }, others, side, point, besideCall) {
  if (uses.length === 0 && own.length < 2 && !others?.uses.length && !own.some((call) => editedBadge(call) || besideCall(call))) return null;
  const callItem = (call) => h(point?.call === call.seq && !point.tool_use ? "li.here" : "li",
    h(".controls", h("span.kind", callName(call)), h("span.muted", editedBadge(call) ? call.role : `${call.role} → ${call.model}`), editedBadge(call),
      !["ok", "tool_only"].includes(call.outcome) && badge(call.outcome), besideCall(call)));
  const beside = (text, other) => text && h("li.beside", { dir: "auto" }, excerpted(text, other, side));
  const items = [
    ...own.map((call, i) => ({ after: call.seq, draw: () => [callItem(call), beside(call.text, others?.own[i]?.text)] })),
    ...uses.map((use, i) => ({ after: use.call ?? 0, draw: () => [
      beside(use.text, others?.uses[i]?.text),
      useItem(use, others?.uses[i], side, point?.tool_use === use.seq),
    ] })),
  ].sort((x, y) => x.after - y.after);
  const list = (rest) => [h("ol.moves", rest.slice(0, movesAtOnce).map((item) => item.draw())),
    rest.length > movesAtOnce && continued(`${count(rest.length - movesAtOnce)} more`, () => list(rest.slice(movesAtOnce)))];
  return list(items);
}
