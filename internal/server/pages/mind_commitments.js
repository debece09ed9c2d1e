// What a mind has promised, on whose authority, and the sends that changed nothing.

// A guarded commitment reads "[open] TERMS", and one that an operator set "TERMS (open)".
function readCommitment({ text = "" }) {
  const { status, terms = text } = (/^\[(?<status>\w+)\] (?<terms>.*)$/s.exec(text) ?? /^(?<terms>.*) \((?<status>\w+)\)$/s.exec(text))?.groups ?? {};
  return { status, terms };
}

function commitmentsTab(address, mind) {
  const unguarded = ["This mind has no ", h("code", "self"), ", so nothing guards them and it takes no grant.", mind.kind === "cognitive" && " An operator action sets or ends one."];
  const guarded = ["Only a grant can open or settle one. Give it with a message, under ", link(`${address}/history`, "History"), "."];
  return [
    section("Commitments", mind.self ? guarded : unguarded, commitmentList(address)),
    mind.self && section("Receipts", "What each turn changed in the self, and on whose authority.", receiptList(address, mind)),
    section("Attempts that changed nothing", null, attemptList(address, mind)),
    section("Integrity", null, chainCheck(address)),
  ];
}

function commitmentList(address) {
  return pagedFrom(`${address}/state`, { kind: "commitment" }, 25, "commitment", (rows) => rows.length === 0 ? note("This mind has made none.") : table([
    ["status", (row) => badge(readCommitment(row).status)],
    ["terms", (row) => [h(".text", readCommitment(row).terms), h(".about", rowName(row))], "most"],
  ], rows));
}

const namedCommit = (commit, mind) => (commit ? [commitLabel(commit, mind), h(".about", shortHash(commit.hash))] : unknown);

function receiptList(address, mind) {
  const changes = (entry) => {
    if (entry.seq === 0) return h(".muted", "the first profile");
    if (entry.kind !== "turn") return badge(entry.kind, "warn");
    return entry.change?.changes?.map((change) => h("div", h("code", change.op), " ", change.id)) ?? h(".muted", "none");
  };
  return pagedFrom(`${address}/receipts`, {}, 10, "receipt", (entries) => table([
    ["in", (entry) => namedCommit(entry.in, mind)],
    ["change", (entry) => [changes(entry), folded("in full", () => h("pre", JSON.stringify(entry, null, 2)))]],
    ["authority", (entry) => (entry.receipt?.grant ? badge("grant", "good") : unknown)],
    ["occasion", (entry) => entry.occasion ?? unknown, "wide"], ["model", (entry) => entry.receipt?.model ?? unknown, "wide"],
  ], entries));
}

function attemptList(address, mind) {
  return pagedFrom(`${address}/attempts`, {}, 25, "attempt", (rows) => rows.length === 0 ? note("There have been none.") : table([
    ["outcome", (row) => [badge(row.outcome, "warn"), h(".about", row.reason)]],
    ["occasion", (row) => [row.occasion ?? unknown, h(".about", moment(row.at))]],
    ["after", (row) => (row.after ? namedCommit(row.after, mind) : shortHash(row.head))],
  ], rows));
}

function chainCheck(address) {
  const verdict = h("div", { role: "status" });
  const verify = () => whenReady(verdict, async () => {
    const { commits } = await get(`${address}/verify`);
    return h("p", badge("intact", "good"), ` ${plural(commits, "commit")} verified.`);
  });
  return [h("p", button("Verify the chain", verify)), verdict];
}
