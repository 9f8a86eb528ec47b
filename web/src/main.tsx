import { render } from "preact";

render(<h1>gpuscope</h1>, document.body);
