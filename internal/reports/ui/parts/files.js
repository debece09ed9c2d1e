// Where the two kinds of HTML file start.

function showReportFile(page) {
  document.body.append(h("main", report(page, embeddedSource(page))));
}

function showTemplate({ prose, blocks }) {
  // The prose is what the Markdown renderer made of the template, and holds no result.
  const article = h("article.card", ...new DOMParser().parseFromString(prose, "text/html").body.childNodes);
  blocks.forEach(({ result, chart }, i) => {
    const content = chart ? [resultChart(result, chart), result.more && note(`Only the first ${plural(result.rows.length, "row")} are plotted.`)] : resultTable(result);
    article.querySelector(`.language-forklab-result-${i}`).parentElement.replaceWith(h(".result", content));
  });
  document.title = article.querySelector("h1")?.textContent ?? document.title;
  document.body.append(h("main.prose", article));
}
