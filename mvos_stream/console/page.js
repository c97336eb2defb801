const [views, cameras, notice] = ["views", "cameras", "notice"].map((id) => document.getElementById(id));

async function showPicture() {
  const file = await (await fetch("picture.jpg")).blob();
  const picture = file.size ? await createImageBitmap(file) : { width: 0, height: 0 };
  [views.width, views.height] = [picture.width, picture.height];
  if (!file.size) return;
  views.getContext("2d").drawImage(picture, 0, 0);
  picture.close();
}

async function showCameras() {
  const found = await (await fetch("cameras.json")).json();
  notice.textContent = !found ? "Waiting for the node." : views.width ? "" : "Waiting for frames.";
  cameras.replaceChildren();
  for (const [name, camera] of Object.entries(found ?? {})) {
    const row = cameras.insertRow(), state = [camera.state, ...(camera.faults ?? [])].join(", ");
    row.className = state === "live" ? "" : "trouble";
    for (const text of [name, state, camera.rate?.toFixed(1), camera.size?.join("×")])
      row.insertCell().textContent = text ?? "";
  }
}

async function repeat(show, pauseMs) {
  try {
    if (!document.hidden) await show();
  } catch {
    notice.textContent = "The console has stopped.";
    views.width = 0;
    cameras.replaceChildren();
  }
  setTimeout(repeat, pauseMs, show, pauseMs);
}

repeat(showPicture, 80);
repeat(showCameras, 500);
