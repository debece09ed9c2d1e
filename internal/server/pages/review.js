// Reviewing a run's sample, one fork at a time. The page never holds a variant's name or a grade.

async function reviewPage(id) {
  const address = path`/experiments/${id}`, sample = await get(`${address}/reviews`);
  const drawForm = (label, cases) => form(textField("Cases in all", "cases", { type: "number", min: sample.cases + 1, value: cases, required: true, autofocus: sample.cases === 0 }), label, async (values) => {
    await post(`${address}/reviews`, { cases: Number(values.cases) });
    route();
  });
  const head = pageHead("Review", "Would you pass this answer? Which variant gave it, and what the scorer made of it, are hidden.", link(address, "To the report"));
  if (sample.cases === 0) {
    return [head, h(".card.narrow", note("Draw random cases, with one fork of each variant. You can stop at any point: the report corrects its scores by those that you have reviewed."), drawForm("Draw the sample", 100))];
  }
  return [head, reviewDesk(address, sample.forks, sample.has_more && drawForm("Draw more", 2 * sample.cases))];
}

function reviewDesk(address, forks, drawMore) {
  const status = h("span", { role: "status" }), bar = h("progress", { max: forks.length, "aria-label": "Forks reviewed" });
  const body = h(".blind"), failure = h("div"), firstOpen = () => forks.findIndex((fork) => fork.passed == null);
  // `at` is past the last fork on the closing page. `shown` is the fork whose transcript can be read, and so judged.
  let at, shown, lastJudged, isSaving = false;

  function go(to) {
    at = Math.max(0, Math.min(to, forks.length));
    shown = null;
    drawStatus();
    const fork = forks[at];
    return whenReady(body, async () => {
      if (!fork) return closing();
      const blind = await get(`${address}/reviews/${fork.key}`);
      if (forks[at] === fork) (shown = fork), scrollTo(0, 0);
      return blindFork(blind);
    });
  }

  async function judge(passed) {
    const fork = shown;
    if (!fork) return;
    isSaving = true;
    try {
      await post(`${address}/reviews/${fork.key}`, passed == null ? { withdraw: true } : { passed });
      fork.passed = passed;
      show(failure);
      lastJudged = passed == null ? undefined : at;
      if (passed == null) drawStatus();
      else go(at + 1);
    } catch (error) {
      show(failure, warning(`That verdict was not saved. ${error.message}`));
    }
    isSaving = false;
  }

  // A verdict leads on to the next fork, so on one that has none the reviewer means the verdict before.
  async function takeBack() {
    if (forks[at]?.passed == null && lastJudged != null) await go(lastJudged);
    if (shown?.passed != null) await judge(null);
  }

  function drawStatus() {
    const done = forks.filter((fork) => fork.passed != null).length, passed = forks[at]?.passed;
    bar.value = done;
    show(status, at < forks.length && `Fork ${count(at + 1)} of ${count(forks.length)} · `, `${count(done)} reviewed `,
      passed != null && badge(passed ? "you said yes" : "you said no", passed ? "good" : "bad"));
  }

  function closing() {
    const open = forks.filter((fork) => fork.passed == null).length;
    return open > 0
      ? empty(`${plural(open, "fork")} skipped`, "Skipping the hard ones would skew the correction. ", button("Go to the first", () => go(firstOpen()), { class: "link" }))
      : [empty("The whole sample is reviewed", link(address, "See the corrected scores"), drawMore ? ", or draw more cases to narrow their intervals." : "."), h(".narrow.centred", drawMore)];
  }

  const moves = [
    ["Yes, pass", "Y", ["y"], () => judge(true)], ["No, fail", "N", ["n"], () => judge(false)], ["Take back", "U", ["u"], takeBack],
    ["Previous", "←", ["arrowleft"], () => go(at - 1)], ["Next", "→", ["arrowright"], () => go(at + 1)],
  ].map(([label, cap, keys, act]) => ({ label, cap, keys, act: () => isSaving || act() }));
  const desk = h(".card.desk",
    h(".toolbar", h(".controls", moves.map(({ label, cap, act }) => button([h("kbd", cap), label], act)), status), bar, failure), body);

  const onKey = (event) => {
    if (!desk.isConnected) return removeEventListener("keydown", onKey);
    const move = moves.find(({ keys }) => keys.includes(event.key.toLowerCase()));
    // A key that is held down would judge forks that nobody has read.
    if (!move || event.repeat || event.ctrlKey || event.metaKey || event.altKey || event.target.matches?.("input")) return;
    event.preventDefault();
    move.act();
  };
  addEventListener("keydown", onKey);
  go(firstOpen() < 0 ? forks.length : firstOpen());
  return desk;
}

function blindFork({ case_id: id, columns, transcript }) {
  return h(".sides",
    h("div", h("h3", "Transcript"), transcript.length === 0 && note("The run has no transcript of this fork."),
      transcript.map(({ label, text }) => h(".passage", h("span.kind", label), h(label === "reply" ? ".text.said" : ".text", text)))),
    h("div", h("h3", `Case ${id}`), facts(columns.map(({ label, text }) => [label, text]))));
}
