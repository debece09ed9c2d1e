// The form that sends a stimulus, and gives a grant with it.

const stimulusHints = {
  say: "A message",
  observe: "Something that the mind perceives",
  operator: "An action, such as {policy: {capability: restart, effect: allow}}",
  wait: "A length of time, such as 2h",
};

// stimulusComposer has `refresh`, for when its outbox has changed, and `offerCommitments`, for when the mind has.
async function stimulusComposer(address, mind, outbox) {
  const models = Object.keys(mind.setup.models ?? {}), send = h("button.primary", "Send");
  const box = h("textarea", { name: "text", rows: 2, required: true, autofocus: true, "aria-label": "Stimulus" });
  const kind = select(Object.keys(stimulusHints), "say", null, { name: "kind", "aria-label": "Kind of stimulus" });
  const grant = mind.self ? grantFields(address) : null;
  const element = h("form.composer", box, grant, kind,
    models.length > 1 && select([["", "same model"], ...models], "", null, { name: "model", "aria-label": "Model" }),
    h(".controls", send));
  const values = () => Object.fromEntries(new FormData(element));
  const explain = () => {
    box.placeholder = stimulusHints[kind.value];
    grant?.summarise(grantRequest(values()) !== "");
  };
  const refresh = (commit) => {
    if (commit) grant?.removeAttribute("open");
    for (const control of element.querySelectorAll("[name]")) restoreControl(control, outbox.draft[control.name]);
    send.disabled = outbox.isSending;
    explain();
  };
  element.addEventListener("input", () => {
    outbox.keep(values());
    explain();
  });
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    const draft = values();
    outbox.keep(draft);
    outbox.send({ kind: draft.kind, text: draft.text, model: draft.model, allow: grantRequest(draft), for_wake: draft.occasion === "wake" });
  });
  box.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    element.requestSubmit();
  });
  const offerCommitments = async () => {
    await grant?.offerCommitments();
    refresh();
  };
  await offerCommitments();
  return Object.assign(element, { refresh, offerCommitments });
}

function restoreControl(control, value = "") {
  if (control.value !== value) control.value = value;
  if (control.selectedIndex < 0) control.selectedIndex = 0;
}

// replaceOptions keeps what was chosen, if it is still on offer.
function replaceOptions(control, options) {
  const chosen = control.value;
  control.replaceChildren(...select(options).children);
  restoreControl(control, chosen);
}

function grantFields(address) {
  const summary = h("summary"), settle = select([], "", null, { name: "settle" });
  const element = h("details.grant", summary,
    note("A grant holds for this send alone. It lets the mind make exactly these changes to its self, and the mind may make none."),
    h(".grant-fields",
      textField("New commitment: its id", "commitment", { placeholder: "telescope" }),
      textField("Its exact terms", "terms", { placeholder: "Align the telescope." }),
      field("Settle an open commitment", settle),
      textField("New profile, whole", "profile", { placeholder: "{name: Rin, role: astronomer}" }),
      choiceField("For", "occasion", [["", "this message"], ["wake", "the wake that is due"]], "")));
  const offerCommitments = async () => {
    const { items } = await get(`${address}/state`, { kind: "commitment", search: "[open] ", limit: 1000 });
    const ids = items.filter((row) => readCommitment(row).status === "open").map((row) => row.key.replace("self.commitment.", ""));
    const choices = ids.flatMap((id) => [[`${id} closed`, `close ${id}`], [`${id} retracted`, `retract ${id}`]]);
    replaceOptions(settle, [["", "none"], ...choices]);
  };
  const summarise = (isGiven) => {
    show(summary, isGiven ? badge("with a grant", "good") : "Give a grant");
    element.open ||= isGiven;
  };
  return Object.assign(element, { offerCommitments, summarise });
}

// grantRequest writes the fields as the YAML that `mind grant` takes.
function grantRequest({ commitment = "", terms = "", settle, profile = "" }) {
  return [
    profile.trim() && `profile: ${profile}`,
    (commitment + terms).trim() && `create: ${JSON.stringify({ [commitment.trim()]: terms })}`,
    settle && `settle: ${JSON.stringify(Object.fromEntries([settle.split(" ")]))}`,
  ].filter(Boolean).join("\n");
}
