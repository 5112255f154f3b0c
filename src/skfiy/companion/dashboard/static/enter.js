// Stores the token that the entry file posted, then opens the dashboard without a history entry.

localStorage.setItem("token", document.currentScript.dataset.token);
location.replace("/");
