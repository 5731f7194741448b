// @ts-check
"use strict";

/** @param {string} selector @returns {HTMLElement[]} */
const all = (selector) => [...document.querySelectorAll(selector)].filter((e) => e instanceof HTMLElement);

/** @param {string} id @returns {string} */
const chosen = (id) => /** @type {HTMLInputElement | null} */ (document.getElementById(id))?.value ?? "";

/** An element that names no cluster is about all of them. @param {HTMLElement} element @returns {boolean} */
function isInCluster(element) {
  const clusters = element.dataset.clusters;
  return !chosen("cluster") || !clusters || clusters.split(" ").includes(chosen("cluster"));
}

/** @param {HTMLElement} object @returns {boolean} */
function isWanted(object) {
  const text = `${object.parentElement?.firstElementChild?.textContent} ${object.textContent}`;
  return (
    isInCluster(object) &&
    ["kind", "effect"].every((name) => !chosen(name) || object.dataset[name] === chosen(name)) &&
    text.toLowerCase().includes(chosen("search").toLowerCase())
  );
}

/** @returns {void} */
function filter() {
  for (const object of all(".object")) object.hidden = !isWanted(object);
  for (const entry of all(".entry")) entry.hidden = !isInCluster(entry);
  for (const section of all("section")) section.hidden = !section.querySelector(":is(.object, .entry):not([hidden])");
  for (const link of all("nav a[href]")) {
    link.classList.toggle("miss", Boolean(all(link.getAttribute("href") ?? "")[0]?.hidden));
  }
  for (const item of all("nav li")) item.hidden = !item.querySelector("a[href]:not(.miss)");
}

document.addEventListener("input", filter);
