import { render } from "preact";
import "./app.css";

render(<h1>Rota</h1>, document.body);
