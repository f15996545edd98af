import { lexer, type MarkedToken, type Token } from "marked";
import { Fragment, type ReactNode } from "react";

import { Table } from "@/components/ui/table";

type Props = {
  text: string;
  /** Renders HTTP links as anchors. Not for model output, which could leak private data through a URL. */
  links?: boolean;
  /** Renders each run of plain text. */
  renderText?: (text: string) => ReactNode;
};

/** Renders Markdown as React elements. HTML, images and links are shown as their source text. */
export default function Markdown({ text, links, renderText = (plain) => plain }: Props) {
  const renderTokens = (tokens: Token[]) =>
    tokens.map((token, index) => <Fragment key={index}>{renderToken(token as MarkedToken)}</Fragment>);

  function renderToken(token: MarkedToken): ReactNode {
    switch (token.type) {
      case "space":
        return null;
      case "paragraph":
        return <p className="whitespace-pre-wrap">{renderTokens(token.tokens)}</p>;
      case "heading":
        return <p className="font-semibold">{renderTokens(token.tokens)}</p>;
      case "strong":
        return <strong className="font-semibold">{renderTokens(token.tokens)}</strong>;
      case "em":
        // `2*3*4` is multiplication, not emphasis.
        return /^\d/.test(token.text) ? token.raw : <em>{renderTokens(token.tokens)}</em>;
      case "blockquote":
        return <blockquote className="border-l-2 pl-3">{renderTokens(token.tokens)}</blockquote>;
      case "codespan":
        return <code className="rounded bg-muted px-1 text-[0.9em]">{token.text}</code>;
      case "code":
        return (
          <pre className="rounded-xl bg-muted p-3 text-[13px] leading-normal whitespace-pre-wrap">
            {token.text}
          </pre>
        );
      case "list": {
        const items = token.items.map((item, index) => <li key={index}>{renderTokens(item.tokens)}</li>);
        return token.ordered ? (
          <ol start={Number(token.start)} className="list-decimal space-y-1 pl-6">
            {items}
          </ol>
        ) : (
          <ul className="list-disc space-y-1 pl-6">{items}</ul>
        );
      }
      case "table":
        return (
          <Table label="Table">
            <thead>
              <tr>
                {token.header.map((cell, index) => (
                  <th key={index}>{renderTokens(cell.tokens)}</th>
                ))}
              </tr>
            </thead>
            <tbody>
              {token.rows.map((row, rowIndex) => (
                <tr key={rowIndex}>
                  {row.map((cell, index) => (
                    <td key={index}>{renderTokens(cell.tokens)}</td>
                  ))}
                </tr>
              ))}
            </tbody>
          </Table>
        );
      case "link":
        if (!links || !/^https?:\/\//i.test(token.href)) return renderText(token.raw);
        return (
          <a href={token.href} target="_blank" rel="noreferrer" className="text-primary underline">
            {renderTokens(token.tokens)}
          </a>
        );
      case "hr":
        return <hr />;
      case "escape":
        return token.text;
      case "text":
        return token.tokens ? renderTokens(token.tokens) : renderText(token.text);
      default:
        return renderText(token.raw);
    }
  }

  return <div className="grid min-w-0 gap-3 wrap-anywhere">{renderTokens(lexer(text))}</div>;
}
