
// The page.

const data = JSON.parse(document.getElementById("data").textContent);
const { summary } = data;
const last = summary.outcomes.at(-1)?.iteration ?? 0;
const inLast = (rows) => rows.filter((row) => row.iteration === last);
const total = (rows, read) => rows.reduce((sum, row) => sum + read(row), 0);
const browser = sentenceBrowser(data, last);

function group(rows, key) {
  const groups = new Map();
  for (const row of rows) groups.has(key(row)) ? groups.get(key(row)).push(row) : groups.set(key(row), [row]);
  return groups;
}

const lines = (rows, name, point) => new Map([...group(rows, name)].map(([key, members]) => [key, members.map(point)]));
const note = (text) => element("p", { class: "note" }, text);
const panel = (title, caption, draw) => element("div", {}, element("h3", {}, title), note(caption), draw(title));
const columns = (...panels) => element("div", { class: "columns" }, panels);
const fields = (...names) => Object.fromEntries(names.map((name) => [name.replaceAll("_", " "), (row) => row[name]]));

function section(title, ...content) {
  const id = title.toLowerCase().replaceAll(" ", "-") + "-section";
  document.querySelector("nav").append(element("a", { href: `#${id}` }, title));
  document.querySelector("main").append(element("section", { id }, element("h2", {}, title), content));
}

function link(text, query) {
  const button = element("button", { type: "button", class: "link" }, text);
  button.addEventListener("click", () => browser.open(query));
  return button;
}

function selection(title) {
  const kind = (row) => `${row.type === "O" ? "O" : "names"}, ${row.network}`;
  const ordered = [...summary.outcomes].sort((a, b) => (a.type === "O") - (b.type === "O"));
  const cells = [...group(ordered, (row) => `${kind(row)} ${row.iteration}`).values()];
  const share = (rows) => (100 * total(rows, (row) => row.trusted + row.peer + row.selected)) / (total(rows, (row) => row.words) || 1);
  return byIteration(title, "% trained on", lines(cells, (rows) => kind(rows[0]), (rows) => [rows[0].iteration, share(rows)]));
}

const unless = (rows, excuse, draw) => (title) => (rows.length ? draw(title) : note(excuse));
const NO_GOLD = "This needs gold training labels.";

for (const finding of summary.findings) document.querySelector("main").append(element("p", { class: "finding" }, finding));

section(
  "Training",
  columns(
    panel("Dev F1", "Each model with its own best decoding.", unless(summary.dev_scores, "The run has no dev set.", (title) =>
      byIteration(title, "F1", lines(
        [...summary.dev_scores].sort((a, b) => b.role.localeCompare(a.role)),
        (row) => `${row.role} ${row.network}`,
        (row) => [row.iteration, row.f1],
      )))),
    panel("Selection", "The share of each teacher's labels that a student trained on.", selection),
    panel(
      "Confidence against uncertainty",
      `A sample of ${data.points.length} entity words of iteration ${last}. Those right of and below the dashes pass.`,
      unless(data.points, "Uncertainty was off, or no entity was found.", (title) => scatter(title, data.points, data.settings)),
    ),
    panel("Reliability", `Entity words of iteration ${last}. Below the dashes, a teacher is overconfident.`,
      unless(summary.reliability, NO_GOLD, (title) =>
        reliability(title, lines(inLast(summary.reliability), (row) => `teacher ${row.network}`, (row) => [row.confidence, row.accuracy])))),
  ),
);

section(
  "Labels",
  panel("Words by outcome", `Iteration ${last}, by the teacher's type. Departures differ from the distant label.`, (title) =>
    table(title, inLast(summary.outcomes), fields("network", "type", "words", ...data.outcomes, "departures", "flips", "pairs_agree"))),
  columns(
    panel("Against gold labels", `Strict entity scores in iteration ${last}. For "selected", masked words count as O.`,
      unless(summary.quality, NO_GOLD, (title) =>
        table(title, inLast(summary.quality).map((row) => ({ ...row, type: row.type ?? "all" })), fields("network", "labels", "type", "precision", "recall", "f1")))),
    panel("What each component changed", "Entity-word decisions over the whole run. Helped and harmed need gold labels.", (title) => {
      const sum = (name) => (rows) => (rows[0][name] === null ? null : total(rows, (row) => row[name]));
      const components = [...group(summary.components, (row) => row.component).values()];
      return table(title, components, { component: (rows) => rows[0].component, changed: sum("changed"), helped: sum("helped"), harmed: sum("harmed") });
    }),
  ),
);

const suggested = (rows) => (title) =>
  table(title, rows, { name: (row) => link(row.name, row.name), ...fields("type", "support", "against", "example") });

section(
  "Suggestions",
  panel("Names to add", "Every teacher keeps finding them, and seldom rejects them. They are in additions.tsv.", suggested(summary.additions)),
  panel("Entries to ban", "No teacher accepts most of their matches. They are in never.tsv.", suggested(summary.contradicted)),
  panel("Sentences to review", "The teachers differ from each other or from the dictionary. They are in review.jsonl.", (title) =>
    table(title, summary.review, { sentence: (row) => link(`#${row.sentence_id}`, `#${row.sentence_id}`), ...fields("disputed", "contradicted", "text") })),
);

const omitted = data.sentenceCount - data.sentences.length;
section(
  "Sentences",
  note(
    `${data.sentences.length} of ${data.sentenceCount} training sentences.` +
      (omitted ? ` The other ${omitted} were never visited, or are left out for size; "dsner audit" searches the whole log.` : "") +
      " Struck words were masked, dotted ones came from the peer, bold ones are trusted, and italic ones have no known distant label.",
  ),
  browser.nodes,
);
