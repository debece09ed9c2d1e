// The scorer beside people's reviews.

// The report's text says how many of the disagreements a page lists.
const listedDisagreements = 200;

function reviewsSection(page, source) {
  if (!page.text.reviews?.length) return null;
  const open = (row) => modal(`Case ${row.case_id}`, forkViewer(page, source, row.case_id, [{ variant: row.variant, trial: row.trial }]));
  const rows = page.review_disagreements?.slice(0, listedDisagreements) ?? [];
  return section("Reviews", null, blocks(page.text.reviews),
    rows.length > 0 && pagedList(rows, 8, "fork", (some) => table([
      ["variant", (row) => variantLabel(page, row.variant), "name"],
      ["case", (row) => button(page.plan.trials > 1 ? `${row.case_id}, trial ${row.trial}` : row.case_id, () => open(row), { class: "link" })],
      ["scorer", (row) => badge(row.scorer_passed ? "passed" : "failed")],
      ["people", (row) => badge(row.passed ? "passed" : "failed")],
      ["last reply", (row) => row.reply, "text"],
    ], some)));
}
