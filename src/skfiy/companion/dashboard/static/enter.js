// Keeps the token that the entry file has posted, and leaves no trace of that in the history.

localStorage.setItem("token", document.currentScript.dataset.token);
location.replace("/");
