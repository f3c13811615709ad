'use strict';

// A form must not change under a hand that is about to submit it.
function inUse(part) {
  const selection = getSelection();
  return part.querySelector('form:hover, form:focus-within, .tall:hover, .tall:focus') ||
    !selection.isCollapsed && selection.containsNode(part, true) ||
    [...part.querySelectorAll('input:not([type=hidden])')].some((input) => input.value);
}

// Leaves the keyboard on the link that it was on, and a picture where it was scrolled to.
function replace(part, fresh) {
  const like = (root) => [...root.querySelectorAll('a')].filter((a) => a.getAttribute('href') === href);
  const href = document.activeElement.getAttribute('href');
  const focused = like(part).indexOf(document.activeElement);
  const { scrollLeft, scrollTop } = part.querySelector('.tall') ?? {};
  part.replaceWith(fresh);
  like(fresh)[focused]?.focus({ preventScroll: true });
  fresh.querySelector('.tall')?.scrollTo(scrollLeft, scrollTop);
}

// Keeps the parts marked data-live up to date, but never one that the person is using.
async function refresh() {
  if (!document.hidden) {
    let page;
    try {
      const response = await fetch(location.href);
      if (response.ok) page = new DOMParser().parseFromString(await response.text(), 'text/html');
    } catch {
      // The badge below says so.
    }
    document.getElementById('offline').hidden = Boolean(page);
    for (const part of document.querySelectorAll('[data-live]')) {
      const fresh = page?.getElementById(part.id);
      if (fresh && !inUse(part) && fresh.innerHTML !== part.innerHTML) replace(part, fresh);
    }
  }
  setTimeout(refresh, 1500);
}
if (document.querySelector('[data-live]')) setTimeout(refresh, 1500);

addEventListener('load', () => {
  const dark = matchMedia('(prefers-color-scheme: dark)').matches;
  window.mermaid?.initialize({ startOnLoad: false, securityLevel: 'strict', theme: dark ? 'dark' : 'default' });
  window.mermaid?.run({ querySelector: 'code.language-mermaid', suppressErrors: true });
});
