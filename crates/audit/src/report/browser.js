
// The sentence browser.

const PAGE_SIZE = 20;

// Words with their entities marked. `describe(index)` gives the attributes of a word.
function labelled(data, words, tags, describe = () => ({})) {
  const line = element("span");
  let open = null;
  const close = () => open?.node.append(element("small", {}, open.type));
  words.forEach((word, index) => {
    const tag = data.tags[tags[index] ?? 0];
    const node = element("span", describe(index), word);
    if (open && tag === `I-${open.type}`) return open.node.append(" ", node);
    close();
    open = tag === "O" ? null : { type: tag.slice(2), node: element("mark", {}, node) };
    line.append(" ", open?.node ?? node);
  });
  close();
  return line;
}

function sentenceCard(data, sentence, iteration) {
  const { words, distant, gold, seen } = sentence;
  const row = (name, line) => [element("b", {}, name), line];
  const rows = [row("distant", labelled(data, words, distant, (at) => (distant[at] === null ? { class: "unknown" } : {})))];
  const visit = Math.max(...Object.keys(seen).filter((number) => number <= iteration));
  for (const [network, cells] of Object.entries(seen[visit] ?? {})) {
    const describe = (at) => {
      if (!cells[at]) return {};
      const outcome = data.outcomes[cells[at][2]] ?? "followed";
      return { class: outcome, title: `${data.tags[cells[at][0]]}, confidence ${cells[at][1]}%, ${outcome}` };
    };
    const name = `${String.fromCharCode(97 + Number(network))}, iteration ${visit}`;
    rows.push(row(name, labelled(data, words, cells.map((cell) => cell?.[0]), describe)));
  }
  if (!seen[visit]) rows.push(row("teachers", element("i", {}, "not visited yet")));
  if (gold) rows.push(row("gold", labelled(data, words, gold)));
  return element("article", { class: "sentence" }, element("h3", {}, `Sentence ${sentence.id}`), rows);
}

// Returns the browser's nodes, and a function that searches in it.
function sentenceBrowser(data, lastIteration) {
  const search = element("input", { type: "search", id: "search", placeholder: "words, or #id" });
  const slider = element("input", { type: "range", id: "iteration", min: 0, max: lastIteration, value: lastIteration });
  const [status, list] = [element("output", { role: "status" }), element("div", { id: "sentences" })];
  const more = element("button", { type: "button" }, "Show more");
  const texts = data.sentences.map((sentence) => sentence.words.join(" ").toLowerCase());
  let shown = PAGE_SIZE;
  const draw = () => {
    const query = search.value.trim().toLowerCase();
    const byId = /^#\d+$/.test(query);
    const found = data.sentences.filter((sentence, at) => (byId ? query === `#${sentence.id}` : texts[at].includes(query)));
    status.textContent = `iteration ${slider.value}; ${Math.min(shown, found.length)} of ${found.length} sentences`;
    list.replaceChildren(...found.slice(0, shown).map((sentence) => sentenceCard(data, sentence, Number(slider.value))));
    more.hidden = found.length <= shown;
  };
  const find = (query) => {
    [search.value, shown] = [query, PAGE_SIZE];
    draw();
  };
  search.addEventListener("input", () => find(search.value));
  slider.addEventListener("input", draw);
  more.addEventListener("click", () => {
    shown += PAGE_SIZE;
    draw();
  });
  draw();
  const controls = element("div", { class: "controls" }, element("label", {}, "Search", search), element("label", {}, "Iteration", slider), status);
  const open = (query) => {
    find(query);
    search.focus();
    controls.scrollIntoView();
  };
  return { nodes: [controls, list, more], open };
}
