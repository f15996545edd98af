import { useMutation } from "@tanstack/react-query";
import { ArrowUp, Hourglass, Paperclip, Square } from "lucide-react";
import { type KeyboardEvent, useEffect, useRef } from "react";

import { takeSelectedFiles } from "@/components/drop-zone";
import { ErrorAlert } from "@/components/states";
import { Alert } from "@/components/ui/alert";
import { IconButton } from "@/components/ui/button";
import { api, ApiError, type Schemas } from "@/lib/api/client";

import { AttachmentList, type Attachments } from "./attachments";
import { updateDraft, useDraft } from "./draft";
import { isWebMode, ModePicker, SourcePicker } from "./pickers";

type Props = {
  conversation?: string;
  attachments: Attachments;
  runningTurn?: string;
  isSending: boolean;
  /** The error from the last send attempt. */
  sendError: Error | null;
  onSend: (question: Schemas["Question"]) => void;
};

export function Composer({ conversation, attachments, runningTurn, isSending, sendError, onSend }: Props) {
  const { message, mode, sources } = useDraft(conversation);
  const textarea = useRef<HTMLTextAreaElement>(null);
  const fileInput = useRef<HTMLInputElement>(null);
  const stop = useMutation({
    mutationFn: (turn_id: string) =>
      api.POST("/api/v1/turns/{turn_id}/cancel", { params: { path: { turn_id } } }),
  });
  const canSend = message.trim() !== "" && !runningTurn && !isSending && !attachments.isParsing;

  useEffect(() => {
    // On a touch device, focusing would open the virtual keyboard over the conversation.
    if (!matchMedia("(pointer: coarse)").matches) textarea.current?.focus();
  }, [conversation]);

  function sendMessage() {
    if (canSend)
      onSend({ message, mode, sources: sources.length && !isWebMode(mode) ? sources : null, effort: "auto" });
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.nativeEvent.isComposing) return;
    if (event.key === "Escape" && runningTurn) stop.mutate(runningTurn);
    if (event.key === "Enter" && !event.shiftKey) {
      event.preventDefault();
      sendMessage();
    }
  }

  return (
    <div className="mx-auto w-full max-w-3xl space-y-2 px-3 pb-3 md:px-4 md:pb-5">
      {sendError && <SendError error={sendError} />}
      <div className="rounded-2xl border border-input bg-card p-2 shadow-sm has-[textarea:focus]:border-primary">
        <AttachmentList {...attachments} />
        <textarea
          ref={textarea}
          aria-label="Your question"
          placeholder="Ask about your data or documents"
          rows={message.split("\n").length}
          enterKeyHint="send"
          readOnly={isSending}
          className="field-sizing-content max-h-52 w-full resize-none px-2 py-1.5 text-base outline-none placeholder:text-muted-foreground"
          value={message}
          onChange={(event) => updateDraft(conversation, { message: event.target.value })}
          onKeyDown={onKeyDown}
        />
        <div className="flex items-center gap-0.5">
          <IconButton
            label="Attach files"
            busy={attachments.isUploading}
            onClick={() => fileInput.current?.click()}
          >
            <Paperclip />
          </IconButton>
          <input
            ref={fileInput}
            type="file"
            aria-label="Files to attach"
            multiple
            hidden
            onChange={(event) => attachments.add(takeSelectedFiles(event))}
          />
          <ModePicker conversation={conversation} />
          {!isWebMode(mode) && <SourcePicker conversation={conversation} />}
          {runningTurn ? (
            <IconButton
              label="Stop"
              variant="default"
              className="ml-auto rounded-full"
              onClick={() => stop.mutate(runningTurn)}
            >
              <Square className="size-3! fill-current" />
            </IconButton>
          ) : (
            <IconButton
              label="Send"
              variant="default"
              className="ml-auto rounded-full"
              busy={isSending}
              disabled={!canSend}
              onClick={sendMessage}
            >
              <ArrowUp />
            </IconButton>
          )}
        </div>
      </div>
    </div>
  );
}

function SendError({ error }: { error: Error }) {
  if (!(error instanceof ApiError && [429, 503].includes(error.status))) return <ErrorAlert error={error} />;
  return (
    <div role="alert">
      <Alert tone="warning" icon={Hourglass} title="InsightFlow is busy, so your question was not sent">
        {error.message}
      </Alert>
    </div>
  );
}
