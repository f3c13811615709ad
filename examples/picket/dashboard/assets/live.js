'use strict';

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
      const inUse = part.contains(document.activeElement) || part.querySelector('form:hover') ||
        [...part.querySelectorAll('input:not([type=hidden])')].some((input) => input.value);
      if (fresh && !inUse && fresh.innerHTML !== part.innerHTML) part.replaceWith(fresh);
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
