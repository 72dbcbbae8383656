// The calls of session.py. The address is relative, and so carries the token.

const GONE = "The server does not answer. All marks up to now are saved. " +
  "Run “sureness view” again, and open the new address.";

export async function call(name, parameters = {}, signal = null) {
  const request = { method: "POST", body: JSON.stringify(parameters), signal };
  const response = await fetch(`api/${name}`, request).catch(() => null);
  if (!response || response.status === 403) throw new Error(GONE);
  const isJson = response.headers.get("Content-Type") === "application/json";
  const answer = await (isJson ? response.json() : response.arrayBuffer());
  if (response.ok) return answer;
  throw Object.assign(new Error(answer.problem), { changedElsewhere: response.status === 409 });
}
