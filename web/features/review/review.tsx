"use client";

import { Page } from "@/components/page";
import { PageTabs } from "@/components/page-tabs";

import { GoldenQuestions } from "./golden-questions";
import { ReviewList } from "./review-list";

export function Review() {
  return (
    <Page
      title="Review"
      description="Answers that people marked right or wrong, and what to learn from them."
    >
      <PageTabs
        tabs={[
          { name: "open", label: "To review", content: <ReviewList closed={false} /> },
          { name: "closed", label: "Reviewed", content: <ReviewList closed /> },
          { name: "golden", label: "Golden questions", content: <GoldenQuestions /> },
        ]}
      />
    </Page>
  );
}
