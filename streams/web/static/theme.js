// Applies the stored colour scheme. As a blocking script it runs before the first paint, which prevents a flash.

document.documentElement.style.colorScheme = localStorage.getItem("theme") ?? "";

addEventListener("click", (event) => {
  if (event.target.id !== "theme") return;
  const systemScheme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const style = document.documentElement.style;
  style.colorScheme = (style.colorScheme || systemScheme) === "dark" ? "light" : "dark";
  if (style.colorScheme === systemScheme) localStorage.removeItem("theme");
  else localStorage.setItem("theme", style.colorScheme);
});
