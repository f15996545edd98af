import { useRouter } from "next/navigation";

import { Dialog, DialogContent } from "@/components/ui/dialog";
import { Tabs, TabsContent, TabsList, TabsTrigger } from "@/components/ui/tabs";
import { useMe } from "@/lib/session";

import { FileFields, ServerFields, UrlField } from "./connection-fields";
import { ConnectionForm } from "./connection-form";
import { getSourceUrl } from "./queries";
import { buildServerUrl } from "./server-url";
import { SpreadsheetForm } from "./spreadsheet-form";

export function ConnectDialog({ onClose }: { onClose: () => void }) {
  const router = useRouter();
  const openSource = (name: string) => router.replace(getSourceUrl(name));
  if (!useMe().is_admin) {
    return (
      <Dialog open onOpenChange={onClose}>
        <DialogContent
          title="Upload a spreadsheet"
          description="Only you can see it, unless you share it or its collection."
        >
          <SpreadsheetForm onImported={openSource} />
        </DialogContent>
      </Dialog>
    );
  }
  return (
    <Dialog open onOpenChange={onClose}>
      <DialogContent
        title="Connect a database"
        className="max-w-xl sm:top-[8dvh] sm:max-h-[88dvh] sm:translate-y-0"
      >
        <Tabs defaultValue="server" className="flex flex-col gap-4">
          <TabsList>
            <TabsTrigger value="server">Server</TabsTrigger>
            <TabsTrigger value="url">URL</TabsTrigger>
            <TabsTrigger value="file">File path</TabsTrigger>
            <TabsTrigger value="spreadsheet">Spreadsheet</TabsTrigger>
          </TabsList>
          <TabsContent value="server" tabIndex={-1}>
            <ConnectionForm getUrl={buildServerUrl} onConnected={openSource}>
              <ServerFields />
            </ConnectionForm>
          </TabsContent>
          <TabsContent value="url" tabIndex={-1}>
            <ConnectionForm onConnected={openSource}>
              <UrlField />
            </ConnectionForm>
          </TabsContent>
          <TabsContent value="file" tabIndex={-1}>
            <ConnectionForm onConnected={openSource}>
              <FileFields />
            </ConnectionForm>
          </TabsContent>
          <TabsContent value="spreadsheet" tabIndex={-1}>
            <SpreadsheetForm onImported={openSource} />
          </TabsContent>
        </Tabs>
      </DialogContent>
    </Dialog>
  );
}
