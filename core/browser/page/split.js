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
    const words = /^(const|let|var|class|(async )?function)\b/.test(text)
      ? text.match(/[\p{L}_$][\p{L}\d_$]*/gu)
      : [];
    const declares = (name) => parses(`let ${name}`) && !parses(`${text}\n;let ${name}`);
    const body = text.replace(/;\s*(\/\/.*\s*)?$/, "");
    const opening = new RegExp(
      `^(?:return\\s+)?(?:await\\s+)?${call}([^]*)\\)\\s*(//.*\\s*)?$`,
    ).exec(body);
    let code = text.replace(new RegExp(`^((?:const|let|var) \\w+ = )(?=${call})`), "$1await ");
    const gives =
      index === all.length - 1 && !words.length && !body.startsWith("{") && isExpression(body);
    if (gives) code = `return (${body}\n)`;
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
  return { statements };
}
