// wordDiff returns two texts as elements, with the words that only one of them has marked.
function wordDiff(a, b) {
  const [left, right] = [a, b].map((text) => text.match(wordPattern) ?? []);
  const [keptLeft, keptRight] = commonWords(left, right);
  return [markWords(left, keptLeft, "del"), markWords(right, keptRight, "ins")];
}

// In a script that is written without spaces, each character counts as a word, as in the terminal.
const wordPattern = /(?:(?![\p{sc=Han}\p{sc=Hira}\p{sc=Kana}\p{sc=Thai}\p{sc=Laoo}\p{sc=Khmr}\p{sc=Mymr}])[\p{L}\p{N}]\p{M}*)+|[^]\p{M}*/gu;

// At most this many words of each side are aligned at once, since that takes their product in time.
const alignedAtOnce = 800;
// A phrase of this many words and spaces that each text has once is taken to be the same place in both.
const landmarkLength = 8;

// commonWords gives, for each side, whether each of its words is shared.
function commonWords(left, right) {
  const codes = new Map(), encode = (word) => codes.get(word) ?? codes.set(word, codes.size).get(word);
  const sides = [left, right].map((words) => ({ codes: Int32Array.from(words, encode), kept: new Uint8Array(words.length) }));
  // A shared word outweighs shared spaces, which any two texts have.
  const weights = Uint8Array.from(codes.keys(), (word) => (word.trim() ? 8 : 1));
  const stops = Math.max(left.length, right.length) > alignedAtOnce ? landmarks(sides[0].codes, sides[1].codes) : [];
  let from = [0, 0];
  for (const to of [...stops, [left.length, right.length]]) {
    alignStretch(...sides.map(({ codes, kept }, i) => ({ codes: codes.subarray(from[i], to[i]), kept: kept.subarray(from[i], to[i]) })), weights);
    from = to;
  }
  return sides.map((side) => side.kept);
}

// landmarks are the pairs of places of the longest chain of such phrases that both texts have in the same order.
function landmarks(left, right) {
  const [inLeft, inRight] = [left, right].map((codes) => {
    const places = new Map();
    for (let i = 0; i + landmarkLength <= codes.length; i++) {
      const phrase = codes.subarray(i, i + landmarkLength).join();
      places.set(phrase, places.has(phrase) ? null : i);
    }
    return places;
  });
  // ends[n] is the chain of n + 1 phrases that ends soonest on the right.
  const ends = [];
  for (const [phrase, i] of inLeft) {
    const j = inRight.get(phrase);
    if (i == null || j == null) continue;
    let low = 0, high = ends.length;
    while (low < high) {
      const middle = (low + high) >> 1;
      if (ends[middle].places[1] < j) low = middle + 1;
      else high = middle;
    }
    ends[low] = { places: [i, j], before: ends[low - 1] };
  }
  const chain = [];
  for (let link = ends.at(-1); link; link = link.before) chain.push(link.places);
  return chain.reverse();
}

// alignStretch keeps the common start and end, and moves a window over what lies between.
function alignStretch(a, b, weights) {
  const keep = (i, j) => (a.kept[i] = b.kept[j] = 1);
  let i = 0, j = 0, n = a.codes.length, m = b.codes.length;
  while (i < n && j < m && a.codes[i] === b.codes[j]) keep(i++, j++);
  while (i < n && j < m && a.codes[n - 1] === b.codes[m - 1]) keep(--n, --m);
  while (i < n && j < m) {
    const x = a.codes.subarray(i, Math.min(i + alignedAtOnce, n)), y = b.codes.subarray(j, Math.min(j + alignedAtOnce, m));
    const best = sharedWeights(x, y, weights);
    // The far half of a window is aligned again with what follows it.
    const reach = i + x.length === n && j + y.length === m ? alignedAtOnce : alignedAtOnce / 2;
    let p = 0, q = 0;
    while (p < Math.min(x.length, reach) && q < Math.min(y.length, reach)) {
      if (x[p] === y[q]) keep(i + p++, j + q++);
      else if (best(p + 1, q) >= best(p, q + 1)) p++;
      else q++;
    }
    i += p;
    j += q;
    while (i < n && j < m && a.codes[i] === b.codes[j]) keep(i++, j++);
  }
}

// sharedWeights gives the most that x and y can share from each pair of places on.
function sharedWeights(x, y, weights) {
  const width = y.length + 1, best = new Uint16Array((x.length + 1) * width);
  for (let i = x.length - 1; i >= 0; i--) {
    for (let j = y.length - 1, at = i * width + j; j >= 0; j--, at--) {
      best[at] = x[i] === y[j] ? best[at + width + 1] + weights[x[i]] : Math.max(best[at + width], best[at + 1]);
    }
  }
  return (i, j) => best[i * width + j];
}

function markWords(words, kept, tag) {
  const runs = [], changedAt = (i) => kept[i] === 0;
  words.forEach((word, i) => {
    const changed = changedAt(i) || (word === " " && changedAt(i - 1) && changedAt(i + 1));
    if (runs.at(-1)?.changed === changed) runs.at(-1).text += word;
    else runs.push({ changed, text: word });
  });
  return h("span", runs.map((run) => (run.changed ? h(tag, run.text) : run.text)));
}
