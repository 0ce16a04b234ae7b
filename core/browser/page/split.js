// Cuts the agent's script into its top-level statements, with V8 itself as the parser.

const AsyncFunction = (async () => {}).constructor;

function syntaxError(source) {
  try {
    new AsyncFunction(`"use strict";${source}`);
    return null;
  } catch (error) {
    return `${error}`;
  }
}

const parses = (source) => !syntaxError(source);
const NAMES = /[\p{L}_$][\p{L}\d_$]*/gu;
const COMMENTS = /^(\s+|;|\/\/.*|\/\*[^]*?\*\/)*/;

function statementsOf(script) {
  const texts = [];
  let start = 0;
  for (const { index } of script.matchAll(/[;\n}]/g)) {
    const [head, tail] = [script.slice(start, index + 1), script.slice(index + 1)];
    const next = tail.replace(/^(\s+|\/\/.*|\/\*[^]*?\*\/)*/, "");
    const continues = script[index] !== ";" && /^[-+([`/;]/.test(next);
    const inComment = () => parses(`${head} @`);
    if (continues || !head.replace(COMMENTS, "") || !parses(head) || inComment()) continue;
    if (!parses(tail)) continue;
    texts.push(head);
    start = index + 1;
  }
  return [...texts, script.slice(start)].map((text) => text.replace(COMMENTS, "")).filter(Boolean);
}

// A final `if`, `try` or `switch` gives the value of the last expression that it ran, as in a console.
function keepingValue(text) {
  const closes = ({ index }) => parses(`${text.slice(0, index)}finally {}`);
  const end = [...text.matchAll(/\bfinally\b/g)].find(closes)?.index;
  // Where a statement may start. After a bare line break, a bracket or a sign continues the last one.
  const starts = /(?:[{;:]|\belse\b)\s*(?=\S)|[)}] *(?=\S)|\n\s*(?=[^-+([`/\s])/g;
  const places = [...text.slice(0, end).matchAll(starts)].map((at) => at.index + at[0].length);
  const isExpressionAt = (at) => {
    const allows = (probe) => parses(`$last: {${text.slice(0, at)} ${probe} ${text.slice(at)}\n}`);
    if (/^(\{|\/[/*]|(async\s+)?function\b|class\b)/.test(text.slice(at, at + 20))) return false;
    // The label is out of reach inside a function, and only a string or a comment takes an `@`.
    return allows("if (0) break $last; else throw") && !allows("@");
  };
  const keep = (code, at) => `${code.slice(0, at)} $value = ${code.slice(at)}`;
  return `let $value; ${places.filter(isExpressionAt).reduceRight(keep, text)}\n;return $value`;
}

// Names that the script may assign to without having declared them.
function assignedIn(script) {
  const targets =
    /(?<![\p{L}\d_$.]|\b(?:const|let|var)\s+)([\p{L}\d_$]+|[[{][\p{L}\d_$\s,.:]*[\]}])(?=\s*=(?![=>])|\s+(?:of|in)\b)/gu;
  const words = script.match(targets)?.join().match(NAMES);
  return [...new Set(words)].filter((name) => parses(`let ${name}`));
}

function split(script, helpers) {
  const bare = script.trim().replace(/;+$/, "");
  const isExpression = (text) => parses(`(${text}\n)`) && parses(`[${text}\n]`);
  // A script that is one nameless function is meant to be called.
  const lambda = /^(async\s*)?(function\s*\(|\(\s*\w*\s*\)\s*=>)/.test(bare) && isExpression(bare);
  if (lambda && !/\}\s*\(.*\)$/.test(bare)) script = `return (${bare}\n)(args)`;
  else if (bare.startsWith("{") && isExpression(bare)) script = `return (${bare}\n)`;
  const error = syntaxError(script);
  if (error) return { error };
  const call = `(${helpers.join("|")})\\(`;
  const statements = statementsOf(script).map((text, index, all) => {
    const words = /^(const|let|var|class|(async )?function)\b/.test(text) ? text.match(NAMES) : [];
    const declares = (name) => parses(`let ${name}`) && !parses(`${text}\n;let ${name}`);
    const body = text.replace(/;\s*(\/\/.*\s*)?$/, "");
    const opening = new RegExp(
      `^(?:return\\s+)?(?:await\\s+)?${call}([^]*)\\)\\s*(//.*\\s*)?$`,
    ).exec(body);
    let code = text.replace(new RegExp(`^((?:const|let|var) \\w+ = )(?=${call})`), "$1await ");
    if (index === all.length - 1 && !words.length) {
      if (/^(\{|(if|try|switch)\b)/.test(text)) code = keepingValue(text);
      else if (isExpression(body)) code = `return (${body}\n)`;
    }
    return {
      code,
      text: text.trim(),
      names: [...new Set(words)].filter(declares),
      one_call:
        !!opening && parses(`[${opening[2]}\n]`) && !new RegExp(`\\b${call}`).test(opening[2]),
      function:
        /^((async )?function\b|(const|let) \w+ = (async\s*)?(function\b|(\([^()]*\)|\w+)\s*=>))/.test(
          text,
        ),
    };
  });
  return { statements, assigned: assignedIn(script) };
}
