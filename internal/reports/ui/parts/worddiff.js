// wordDiff returns two texts as elements, with the words that only one of them has marked.
function wordDiff(a, b) {
  const [left, right] = [a, b].map((text) => text.match(/[\p{L}\p{N}]+|[^]/gu) ?? []);
  const [keptLeft, keptRight] = commonWords(left, right);
  return [markWords(left, keptLeft, "del"), markWords(right, keptRight, "ins")];
}

// Past this many pairs of words, all between the common start and end counts as changed.
const maxWordPairs = 4_000_000;

function commonWords(left, right) {
  const kept = [new Set(), new Set()];
  const keep = (i, j) => (kept[0].add(i), kept[1].add(j));
  let start = 0, n = left.length, m = right.length;
  for (; start < n && start < m && left[start] === right[start]; start++) keep(start, start);
  while (n > start && m > start && left[n - 1] === right[m - 1]) keep(--n, --m);
  if ((n - start) * (m - start) > maxWordPairs) return kept;
  // A shared word outweighs shared spaces, which any two texts have.
  const weight = (word) => (word.trim() ? 8 : 1), width = m - start + 1;
  const best = new Uint32Array((n - start + 1) * width), at = (i, j) => (i - start) * width + j - start;
  for (let i = n - 1; i >= start; i--) {
    for (let j = m - 1; j >= start; j--) {
      best[at(i, j)] = left[i] === right[j] ? best[at(i + 1, j + 1)] + weight(left[i]) : Math.max(best[at(i + 1, j)], best[at(i, j + 1)]);
    }
  }
  for (let i = start, j = start; i < n && j < m; ) {
    if (left[i] === right[j]) keep(i++, j++);
    else if (best[at(i + 1, j)] >= best[at(i, j + 1)]) i++;
    else j++;
  }
  return kept;
}

function markWords(words, kept, tag) {
  const runs = [], changedAt = (i) => i >= 0 && i < words.length && !kept.has(i);
  words.forEach((word, i) => {
    const changed = changedAt(i) || (word === " " && changedAt(i - 1) && changedAt(i + 1));
    if (runs.at(-1)?.changed === changed) runs.at(-1).text += word;
    else runs.push({ changed, text: word });
  });
  return h("span", runs.map((run) => (run.changed ? h(tag, run.text) : run.text)));
}
