// Naming variants, and setting the others against one of them.

const variantIndex = (page, name) => page.plan.variants.findIndex((variant) => variant.name === name);
const variantLabel = (page, name) => swatch(variantIndex(page, name), name);
const rowsAtOnce = 25;

// againstOne renders the pairs that hold one variant, at first the baseline, each turned so that this variant is its `a`.
function againstOne(page, pairs, render, turn = (row) => row) {
  return switchable("Against", page.plan.variants.length > 2 ? page.plan.variants.map(({ name }) => name) : [page.plan.variants[0].name], (name) => render([
    ...pairs.filter((row) => row.b === name).map((row) => turn({ ...row, a: row.b, b: row.a })), ...pairs.filter((row) => row.a === name),
  ], name));
}
