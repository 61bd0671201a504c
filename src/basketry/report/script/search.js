// Which items a search means.

// Letters that Unicode does not split into a base and an accent, and the quotes that phones type.
const PLAIN = {
  ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i", ς: "σ", "‘": "'", "’": "'", "“": '"', "”": '"',
};

function folded(text) {
  const bare = text.normalize("NFKD").toLowerCase().replace(/[\u0300-\u036f]/g, "").normalize();
  return bare.replace(/[^ -~]/g, (letter) => PLAIN[letter] ?? letter).replace(/\s+/g, " ").trim();
}

const foldedLabels = labels.map(folded);

function startsAWord(part, name) {
  for (let at = name.indexOf(part); at >= 0; at = name.indexOf(part, at + 1)) {
    if (at === 0 || !/[\p{L}\p{N}]/u.test(name[at - 1])) return true;
  }
  return false;
}

/** For each item, whether its name holds the phrase, or has words that start with the phrase's in any order. */
function itemsNamed(phrase) {
  const words = phrase.split(" ");
  return foldedLabels.map((name) => name.includes(phrase) || words.every((word) => startsAWord(word, name)));
}

/** A rule needs an item from each of these. A plus or a comma asks for another item, unless it is part of a name. */
function searchedItems(text) {
  const phrase = folded(text);
  if (!phrase) return [];
  const asOneName = itemsNamed(phrase);
  const parts = phrase.split(/[+,]/).map(folded).filter(Boolean);
  return asOneName.includes(true) || !parts.length ? [asOneName] : parts.map(itemsNamed);
}
